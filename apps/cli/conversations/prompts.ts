import { randomUUID } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { FileToUpload, Session } from '../../../libs/client/index.js';
import { isPassing } from '../../../libs/client/options.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { TurnResult } from '../../../libs/contracts/index.js';
import { connect } from '../connection.js';
import { resolveId } from '../ids.js';
import { jsonCommand, repeated } from '../terminal/flags.js';
import { jsonLine, print, remark, shortId } from '../terminal/output.js';
import { followTurn, leaveOnCtrlC } from './narration.js';
import {
  claimForRoute,
  CONVERSATION_ARGUMENT,
  requireRightToControl,
  TAKE_OVER_FLAG,
  warnIfShared,
  withConversation,
  type ControlFlags,
  type OpenConversation,
} from './open-conversation.js';
import { latestStop, printTurn, uncertainCalls } from './wording.js';

const FILE_FLAG = ['--file <path>', 'attach a file; repeatable', repeated] as const;

type Prompt = Parameters<HttpApi['sendPrompt']>[1];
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

  const client = await connect();
  // Only a server that has answered once is waited for.
  const [id] = await Promise.all([resolveId(client, name), client.me()]);
  const prompt: Prompt = { text, takeOver, command };
  let ownAnswer: string | null | undefined;
  if (command ?? file.length > 0)
    await withConversation(id, async ({ session }) => {
      if (command) ownAnswer = await session.commands.runOwn(text, () => claimForRoute(session, takeOver));
      if (ownAnswer) {
        print({ json }, { conversation: id, answer: ownAnswer }, ({ answer }) => answer);
        return;
      }
      requireRightToControl(session.state, takeOver);
      if (command) await session.commands.requireKnown(text);
      prompt.attachments = await uploadFiles(session, file);
    });
  if (ownAnswer) return;

  const queued = await queuePrompt(client, id, prompt);
  if (wait === false) {
    print({ json }, queued, ({ request }) => request);
    return;
  }
  leaveOnCtrlC(id);
  await patiently(() =>
    withConversation(id, async (open) => printTurn({ json }, await followTurn(open, queued.request))),
  );
}

/** A script that was told of a failure would send again what may have been queued. */
async function patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await attempt();
    } catch (error) {
      if (!isPassing(error)) throw error;
      if (isFirst) remark(`${error.message} Trying again.`);
      await sleep(1000);
    }
  }
}

/** The route's advice is for a program, so two refusals are put in the command's words. */
function queuePrompt(client: HttpApi, id: string, prompt: Prompt): Promise<TurnResult> {
  const idempotencyKey = randomUUID();
  return patiently(() => client.sendPrompt(id, prompt, { idempotencyKey })).catch(async (error: unknown) => {
    const { message } = error as Error;
    if (reasonOf(error) === 'not-controller')
      throw new DecklogError('forbidden', message, 'Add --take-over to take it from them.');
    if (reasonOf(error) !== 'already-stopped') throw error;
    const remedy = `Start it again and send with: decklog resume ${shortId(id)} TEXT`;
    throw new DecklogError(
      'refused',
      `${message} ${(await client.getStatus(id)).reason ?? ''}`.trim(),
      remedy,
    );
  });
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
    const attachments = await uploadFiles(session, file);

    const effectReport = isRunning ? null : session.state.effectReport;
    if (!isRunning)
      await recover(open, flags).catch(async (error: unknown) => {
        if (hasPrompt) await session.createDraft(text, { attachments });
        throw error;
      });
    remark(isRunning ? 'The agent is already running.' : 'The agent is running again.');
    await warnIfShared(open.client, session.conversation);
    const queued =
      hasPrompt && (await queuePrompt(open.client, session.conversation, { text, attachments, takeOver }));
    const turn = queued ? await followTurn(open, queued.request) : null;
    if (json) console.log(jsonLine({ binding: session.state.binding, effectReport, turn }));
    else if (turn) printTurn({}, turn);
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
async function uploadFiles(session: Session, paths: string[]): Promise<string[]> {
  const { attachments = Infinity, fileBytes = Infinity } = session.state.view?.limits ?? {};
  if (paths.length > attachments)
    throw new DecklogError('invalid_input', `A prompt can have at most ${attachments} attachments.`);
  const files = await Promise.all(paths.map((path) => readAttachment(path, fileBytes)));
  return Promise.all(files.map(async (file) => (await session.upload(file)).id));
}

async function readAttachment(path: string, maxBytes: number): Promise<FileToUpload> {
  try {
    const { size } = await stat(path);
    if (size > maxBytes) throw new Error(`it has ${size} bytes, and the limit is ${maxBytes}.`);
    const bytes = await readFile(path);
    if (bytes.length === 0) throw new Error('it is empty.');
    const { default: mime } = await import('mime');
    return { filename: basename(path), mimeType: mime.getType(path) ?? 'application/octet-stream', bytes };
  } catch (error) {
    throw new DecklogError('invalid_input', `${path} cannot be attached: ${(error as Error).message}`);
  }
}

function reasonOf(error: unknown): string | undefined {
  return error instanceof DecklogError ? error.reasonCode : undefined;
}
