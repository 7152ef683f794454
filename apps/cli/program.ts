import type { Command } from 'commander';
import { DecklogError } from '../../libs/contracts/errors.js';
import { bareProgram } from './bare-program.js';
import { EXIT, EXIT_BY_ERROR } from './terminal/exit-codes.js';
import { remark } from './terminal/output.js';

/** Scripts run these often, so each loads only the file that has it. */
const FREQUENT = new Map<string | undefined, () => Promise<(program: Command) => void>>([
  ['ls', async () => (await import('./conversations/commands.js')).addConversationCommands],
  ['send', async () => (await import('./conversations/prompts.js')).addPromptCommands],
  ['show', async () => (await import('./conversations/scripting.js')).addScriptingCommands],
  ['run', async () => (await import('./executions/commands.js')).addExecutionCommands],
]);

async function programFor(command?: string): Promise<Command> {
  const add = await FREQUENT.get(command)?.();
  if (!add) return (await import('./all-commands.js')).decklogProgram();
  const program = bareProgram();
  add(program);
  return program;
}

export async function runProgram(): Promise<void> {
  // A reader that has had enough, such as `head`, is no failure.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  try {
    await (await programFor(process.argv[2])).parseAsync();
  } catch (error) {
    if (!(error instanceof DecklogError)) throw error;
    remark([`decklog: ${error.message}`, error.suggestion].filter(Boolean).join('\n'));
    process.exit(EXIT_BY_ERROR[error.code] ?? EXIT.failed);
  }
}
