import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { reasonOf, requireRightToControl, TAKE_OVER_FLAG } from '../conversation/control.js';
import {
  CONVERSATION_ARGUMENT,
  shortId,
  withConversation,
  type OpenConversation,
} from '../conversation/open-conversation.js';
import { FILE_FLAG, promptText, uploadFiles } from '../conversation/prompt-input.js';
import { printAnswer, runPrompt } from '../conversation/run-prompt.js';
import { warnIfShared } from '../conversation/shared-folder.js';
import { uncertainEffects } from '../conversation/stop-report.js';
import { remark } from '../conversation/wording.js';
import { JSON_FLAG, jsonLine } from '../output.js';

interface ResumeFlags {
  file?: string[];
  reset?: boolean;
  takeOver?: boolean;
  json?: boolean;
}

export function resumeCommand(): Command {
  return new Command('resume')
    .description('start a stopped agent again, with its memory')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[text...]', 'a prompt to send then; "-" reads stdin')
    .option(...FILE_FLAG)
    .option('--reset', "if the harness's own history is gone, start without it")
    .option(...TAKE_OVER_FLAG)
    .option(...JSON_FLAG)
    .action(resume);
}

async function resume(name: string, words: string[], flags: ResumeFlags): Promise<void> {
  const { file = [], takeOver, json } = flags;
  const text = await promptText(words);
  await withConversation(name, async (open) => {
    const { session } = open;
    await session.until(({ binding }) => binding?.state !== 'reserved' && binding?.state !== 'stopping');
    const isRunning = session.state.binding?.state === 'active';
    const hasPrompt = text !== '' || file.length > 0;
    if (hasPrompt || !isRunning) requireRightToControl(session.state, takeOver);
    const draft =
      hasPrompt && (await session.createDraft(text, { attachments: await uploadFiles(session, file) }));

    const effectReport = isRunning ? null : session.state.effectReport;
    if (!isRunning) await recover(open, flags);
    remark(isRunning ? 'The agent is already running.' : 'The agent is running again.');
    await warnIfShared(open.client, session.conversation);
    const turn = draft ? await runPrompt(session, draft, takeOver) : null;
    if (json) console.log(jsonLine({ binding: session.state.binding, effectReport, turn }));
    else if (turn) printAnswer(turn);
  });
}

async function recover({ client, session }: OpenConversation, { reset }: ResumeFlags): Promise<void> {
  if (session.state.binding?.state === 'uncertain') {
    const remedy = `Settle it first with: decklog stop ${shortId(session.conversation)} --force`;
    throw new DecklogError(
      'refused',
      'The last stop is uncertain, so the agent may still be running.',
      remedy,
    );
  }
  uncertainEffects(session.state).forEach(remark);
  try {
    await session.recover();
  } catch (error) {
    if (reasonOf(error) !== 'native-session-missing') throw error;
    if (!reset) {
      const remedy = 'Add --reset to start it with no memory of this conversation. The history here is kept.';
      throw new DecklogError('refused', "The harness's own history file is gone.", remedy);
    }
    await client.resetNativeSession(session.conversation);
    await session.recover();
    remark('The agent starts afresh. It does not remember this conversation.');
  }
}
