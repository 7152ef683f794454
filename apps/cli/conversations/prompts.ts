import { randomInt } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import mime from 'mime';
import type { Draft, FileToUpload, Receipt, Session, Upload } from '../../../libs/client/index.js';
import { CONVERSATION_REASONS } from '../../../libs/contracts/conversation-reasons.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { TurnResult } from '../../../libs/contracts/index.js';
import { jsonCommand, repeated } from '../terminal/flags.js';
import { jsonLine, print, remark, shortId } from '../terminal/output.js';
import { narrate } from './narration.js';
import {
  claimForRoute,
  CONVERSATION_ARGUMENT,
  holderOfControl,
  requireRightToControl,
  TAKE_OVER_FLAG,
  takeControl,
  warnIfShared,
  withConversation,
  type ControlFlags,
  type OpenConversation,
} from './open-conversation.js';
import {
  exitCodeOfTurn,
  latestStop,
  printAnswer,
  retryNotices,
  textIn,
  turnEnding,
  uncertainCalls,
} from './wording.js';

const FILE_FLAG = ['--file <path>', 'attach a file; repeatable', repeated] as const;
const EXIT_ON_SIGINT = 130;
const MAX_BACKOFF_MS = 300;

type PromptFlags = ControlFlags & { file?: string[]; reset?: boolean; command?: boolean; wait?: boolean };

export function addPromptCommands(program: Command): void {
  jsonCommand(program, 'send', 'send a prompt, wait, and print the answer')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[text...]', 'the prompt (default: stdin)')
    .option('--command', 'act on a /command and on @paths in it, which are otherwise plain text')
    .option(...FILE_FLAG)
    .option(...TAKE_OVER_FLAG)
    .option('--no-wait', 'only queue it, and print its id for "wait --request"')
    .action(send);
  jsonCommand(program, 'resume', 'start a stopped agent again, with its memory')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('[text...]', 'a prompt to send then; "-" reads stdin')
    .option(...FILE_FLAG)
    .option('--reset', "if the harness's own history is gone, start without it")
    .option(...TAKE_OVER_FLAG)
    .action(resume);
}

export async function send(
  name: string,
  words: string[],
  { file = [], takeOver, json, wait, command }: PromptFlags,
): Promise<void> {
  const text = await promptText(words.length > 0 || process.stdin.isTTY ? words : ['-']);
  if (text === '' && file.length === 0)
    throw new DecklogError('invalid_input', 'The prompt is empty.', 'Give it as arguments, or on stdin.');

  const sendIn = async ({ client, session }: OpenConversation): Promise<void> => {
    const answer = command && (await session.commands.runOwn(text, () => claimForRoute(session, takeOver)));
    if (answer) return print({ json }, { conversation: session.conversation, answer }, () => answer);
    await session.until(({ binding }) => binding?.state !== 'reserved' && binding?.state !== 'stopping');
    if (session.state.binding?.admission !== 'open') {
      const remedy = `Start it again and send with: decklog resume ${shortId(session.conversation)} TEXT`;
      throw new DecklogError(
        'refused',
        `The agent is not running. ${session.state.conversationStatus?.reason ?? ''}`.trim(),
        remedy,
      );
    }
    requireRightToControl(session.state, takeOver);
    if (command) await session.commands.requireKnown(text);
    const uploads = await uploadFiles(session, file);
    if (!wait) {
      const prompt = { text, attachments: uploads.map(({ id }) => id), takeOver, command };
      return print({ json }, await client.sendPrompt(session.conversation, prompt), ({ request }) => request);
    }
    const draft = await session.createDraft(text, { attachments: uploads });
    const turn = await followTurn(session, () => sendInTurn(session, draft, takeOver));
    if (json) console.log(jsonLine(turn));
    else printAnswer(turn);
  };
  await withConversation(name, sendIn, { commands: command });
}

export async function resume(name: string, words: string[], flags: PromptFlags): Promise<void> {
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
    const turn = draft ? await followTurn(session, () => sendInTurn(session, draft, takeOver)) : null;
    if (json) console.log(jsonLine({ binding: session.state.binding, effectReport, turn }));
    else if (turn) printAnswer(turn);
  });
}

async function recover({ client, session }: OpenConversation, { reset }: PromptFlags): Promise<void> {
  if (session.state.binding?.state === 'uncertain') {
    const remedy = `Settle it first with: decklog stop ${shortId(session.conversation)} --force`;
    throw new DecklogError(
      'refused',
      'The last stop is uncertain, so the agent may still be running.',
      remedy,
    );
  }
  uncertainCalls(latestStop(session.state), session.state.transcript.messages).forEach(remark);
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

/** A lone `-` stands for stdin. */
async function promptText(words: string[]): Promise<string> {
  const text = words.length === 1 && words[0] === '-' ? await readText(process.stdin) : words.join(' ');
  return text.replaceAll('\r\n', '\n').trimEnd();
}

/** All are read before any is uploaded, so that a wrong path leaves nothing behind. */
async function uploadFiles(session: Session, paths: string[]): Promise<Upload[]> {
  const { attachments = Infinity, fileBytes = Infinity } = session.state.view?.limits ?? {};
  if (paths.length > attachments)
    throw new DecklogError('invalid_input', `A prompt can have at most ${attachments} attachments.`);
  const files = await Promise.all(paths.map((path) => readAttachment(path, fileBytes)));
  return Promise.all(files.map((file) => session.upload(file)));
}

async function readAttachment(path: string, maxBytes: number): Promise<FileToUpload> {
  try {
    const { size } = await stat(path);
    if (size > maxBytes) throw new Error(`it has ${size} bytes, and the limit is ${maxBytes}.`);
    const bytes = await readFile(path);
    if (bytes.length === 0) throw new Error('it is empty.');
    return { filename: basename(path), mimeType: mime.getType(path) ?? 'application/octet-stream', bytes };
  } catch (error) {
    throw new DecklogError('invalid_input', `${path} cannot be attached: ${(error as Error).message}`);
  }
}

/** Sends, waits for the end of the turn, and sets the exit code by it. All that it prints goes to stderr. */
export async function followTurn(session: Session, sendAndWait: () => Promise<Receipt>): Promise<TurnResult> {
  const { conversation } = session;
  process.once('SIGINT', () => {
    remark(`The agent goes on. To interrupt it: decklog stop ${shortId(conversation)}`);
    process.exit(EXIT_ON_SIGINT);
  });
  narrate(session);

  const { request, state, reasonCode } = await sendAndWait();
  const { messages } = session.state.transcript;
  const turn = messages.filter((message) => message.request === request);
  if (state !== 'finished') {
    const told = retryNotices(session.state);
    for (const notice of turn.filter(({ id, role }) => role === 'notice' && !told.has(id)))
      remark(textIn(notice));
    remark(turnEnding(state, reasonCode));
    process.exitCode = exitCodeOfTurn(state, reasonCode);
  } else if (session.state.conversationStatus?.code === 'background') remark(CONVERSATION_REASONS.background);
  return {
    conversation,
    request,
    state,
    reasonCode,
    status: session.state.conversationStatus,
    approval: null,
    answer: textIn(turn.findLast(({ role, parentCall }) => role === 'assistant' && !parentCall)),
  };
}

/**
 * Gives the prompt's last receipt. A takeover returns waiting prompts as drafts, so commands of one person that
 * run at once must take turns: each waits for an idle agent, and tries again if another was quicker.
 */
async function sendInTurn(session: Session, draft: Draft, takeOver?: boolean): Promise<Receipt> {
  await session.until(
    (state) => state.queue.length === 0 || ['here', 'another'].includes(holderOfControl(state)),
  );
  let unsent: Draft | undefined = draft;
  try {
    await takeControl(session, takeOver);
    const { item, ended } = await session.sendDraft(draft);
    const receipt = await ended;
    unsent = session.state.drafts.find(({ recoveredFrom }) => recoveredFrom === item.id);
    const lostToOneself =
      receipt.reasonCode === 'control-transferred' && holderOfControl(session.state) !== 'another';
    if (!unsent || !lostToOneself) return receipt;
  } catch (error) {
    if (!unsent || (reasonOf(error) !== 'stale-generation' && reasonOf(error) !== 'not-controller'))
      throw error;
  }
  await sleep(randomInt(MAX_BACKOFF_MS));
  return sendInTurn(session, unsent);
}

function reasonOf(error: unknown): unknown {
  return (error as { reasonCode?: string } | undefined)?.reasonCode;
}
