import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { requireRightToControl, TAKE_OVER_FLAG } from '../conversation/control.js';
import { CONVERSATION_ARGUMENT, shortId, withConversation } from '../conversation/open-conversation.js';
import { FILE_FLAG, promptText, uploadFiles } from '../conversation/prompt-input.js';
import { printAnswer, runPrompt } from '../conversation/run-prompt.js';
import { JSON_FLAG, jsonLine } from '../output.js';

interface SendFlags {
  file?: string[];
  takeOver?: boolean;
  json?: boolean;
}

export function sendCommand(): Command {
  return new Command('send')
    .description('send a prompt, wait, and print the answer')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[text...]', 'the prompt (default: stdin)')
    .option(...FILE_FLAG)
    .option(...TAKE_OVER_FLAG)
    .option(...JSON_FLAG)
    .action(send);
}

async function send(name: string, words: string[], { file = [], takeOver, json }: SendFlags): Promise<void> {
  const text = await promptText(words.length > 0 || process.stdin.isTTY ? words : ['-']);
  if (text === '' && file.length === 0)
    throw new DecklogError('invalid_input', 'The prompt is empty.', 'Give it as arguments, or on stdin.');

  await withConversation(name, async ({ session }) => {
    await session.until(({ binding }) => binding?.state !== 'reserved' && binding?.state !== 'stopping');
    if (session.state.binding?.admission !== 'open') {
      const remedy = `Start it again and send with: decklog resume ${shortId(session.conversation)} TEXT`;
      throw new DecklogError('refused', 'The agent is not running.', remedy);
    }
    requireRightToControl(session.state, takeOver);
    const draft = await session.createDraft(text, { attachments: await uploadFiles(session, file) });
    const turn = await runPrompt(session, draft, takeOver);
    if (json) console.log(jsonLine(turn));
    else printAnswer(turn);
  });
}
