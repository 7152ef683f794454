import type { Command } from 'commander';
import { DecklogError } from '../../libs/contracts/errors.js';
import { bareProgram } from './bare-program.js';
import { COMMAND_FILES } from './command-files.js';
import { EXIT, EXIT_BY_ERROR } from './terminal/exit-codes.js';
import { remark } from './terminal/output.js';

async function programFor(command = ''): Promise<Command> {
  const add = await Object.entries(COMMAND_FILES).find(([names]) =>
    names.split(' ').includes(command),
  )?.[1]();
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
