import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { isPassing } from '../../../libs/client/options.js';
import { isUnderWay } from '../../../libs/client/session/state.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { Approval, QuestionMark } from '../../../libs/contracts/index.js';
import { connect } from '../connection.js';
import { resolveId } from '../ids.js';
import { EXIT } from '../terminal/exit-codes.js';
import { choice, jsonCommand, wholeNumber } from '../terminal/flags.js';
import { counted, print, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { confirmed } from '../terminal/questions.js';
import { connectTo, CONVERSATION_ARGUMENT, TAKE_OVER_FLAG, type ControlFlags } from './open-conversation.js';
import { exitCodeOfTurn, printTurn, turnEnding } from './wording.js';

/** Short enough for any proxy. */
const POLL_SECONDS = 50;
const SHOWN_DIGEST_LENGTH = 12;

type AnswerFlags = ControlFlags & { digest?: string; yes?: boolean };

/** The commands by which a script follows a conversation. */
export function addScriptingCommands(program: Command): void {
  jsonCommand(program, 'wait', 'wait until the latest turn is over or needs a person, and print its answer')
    .argument(...CONVERSATION_ARGUMENT)
    .option('--request <id>', 'the prompt to wait for, as "send --no-wait" printed it')
    .option('--timeout <seconds>', 'give up after this long', wholeNumber(1))
    .action(wait);
  jsonCommand(program, 'show', 'print the transcript')
    .argument(...CONVERSATION_ARGUMENT)
    .addOption(choice('--format <format>', 'how to write it', ['text', 'markdown', 'json']).default('text'))
    .action(show);
  for (const [name, allow] of [
    ['approve', true],
    ['deny', false],
  ] as const) {
    const command = jsonCommand(program, name, `${allow ? 'allow' : 'refuse'} the tool call that waits`)
      .argument(...CONVERSATION_ARGUMENT)
      .option('--digest <digest>', 'only the call with this digest, or a start of it, as "wait" prints')
      .option(...TAKE_OVER_FLAG)
      .action((conversation: string, flags: AnswerFlags) => answer(conversation, allow, flags));
    if (allow) command.option('-y, --yes', 'allow the first that waits, unseen');
  }
  jsonCommand(program, 'answer', "answer the agent's question, or accept or decline its plan")
    .argument(...CONVERSATION_ARGUMENT)
    .argument(
      '[answers...]',
      'one for each part: a number, several as 1,3, or words; for a plan, y, n or words',
    )
    .option('--question <id>', 'only this question, as "wait" prints')
    .option('--skip', 'decline to answer')
    .option(...TAKE_OVER_FLAG)
    .action(answerQuestion);
  jsonCommand(program, 'rename', 'give a conversation another title')
    .argument(...CONVERSATION_ARGUMENT)
    .argument('<title...>', 'the new title')
    .action(async (name: string, words: string[], flags: OutputFlags) => {
      const client = await connect();
      const item = await client.updateConversation(await resolveId(client, name), { title: words.join(' ') });
      print(flags, item, () => 'Renamed.');
    });
}

async function wait(
  name: string,
  flags: OutputFlags & { request?: string; timeout?: number },
): Promise<void> {
  const client = await connect();
  const task = await client.resolveId(name, 'task').catch(() => undefined);
  if (task?.startsWith(name.toUpperCase()))
    return (await import('../tasks/task-actions.js')).wait(task, flags);
  const id = await resolveId(client, name);
  const deadline = Date.now() + (flags.timeout ?? Infinity) * 1000;
  let turn = await client.getTurn(id, { request: flags.request });
  while (isUnderWay(turn) && turn.status?.state !== 'needs-you' && Date.now() < deadline) {
    const wait = Math.min(POLL_SECONDS, Math.ceil((deadline - Date.now()) / 1000));
    // A restart of the server is waited out.
    turn = await client.getTurn(id, { request: turn.request, wait }).catch((error: unknown) => {
      if (!isPassing(error)) throw error;
      return sleep(1000, turn);
    });
  }
  printTurn(flags, turn);
  if (turn.state === 'finished') return;
  if (!isUnderWay(turn)) {
    remark(turnEnding(turn.state, turn.reasonCode));
    process.exitCode = exitCodeOfTurn(turn.state, turn.reasonCode);
    return;
  }
  const needsPerson = turn.status?.state === 'needs-you';
  process.exitCode = needsPerson ? EXIT.needsPerson : EXIT.timedOut;
  if (turn.approval) await showApproval(turn.approval, true);
  else if (turn.question) await showQuestion(id, turn.question);
  else
    remark(
      needsPerson
        ? `${turn.status?.reason} See: decklog attach ${shortId(id)}`
        : 'The turn is still running.',
    );
}

async function show(
  name: string,
  flags: OutputFlags & { format: 'text' | 'markdown' | 'json' },
): Promise<void> {
  const { readTranscript, writeTranscript } =
    await import('../../../libs/client/session/written-transcript.js');
  const client = await connect();
  const { format } = flags;
  const transcript = await readTranscript(client, await resolveId(client, name));
  print({ json: flags.json ?? format === 'json' }, transcript, () =>
    writeTranscript(transcript, format === 'markdown' ? format : 'text'),
  );
}

async function answer(name: string, allow: boolean, flags: AnswerFlags): Promise<void> {
  const { digest, yes, takeOver } = flags;
  if (digest !== undefined && digest.length < 8)
    throw new DecklogError('invalid_input', '--digest needs at least 8 characters of it.');
  const [client, id] = await connectTo(name);
  const { items } = await client.request('GET conversations/:id/approvals', { params: { id } });
  const approval = items.find(({ intentDigest }) => intentDigest.startsWith(digest ?? ''));
  if (!approval)
    throw new DecklogError(
      'not_found',
      `No ${digest ? 'call with that digest' : 'tool call'} waits for approval.`,
    );
  if (allow && !digest && !yes) {
    await showApproval(approval, !process.stdin.isTTY);
    if (!process.stdin.isTTY)
      throw new DecklogError(
        'invalid_input',
        'An approval must be confirmed.',
        'Add its --digest, or --yes.',
      );
    if (!(await confirmed('Allow this once?'))) throw new DecklogError('refused', 'Nothing was approved.');
  }
  const turn = await client.request('POST conversations/:id/approvals/:approval', {
    params: { id, approval: approval.id },
    body: { allow, intentDigest: approval.intentDigest, takeOver },
  });
  print(flags, turn, () => `${allow ? 'Allowed' : 'Denied'} ${approval.tool}.`);
}

async function answerQuestion(
  name: string,
  lines: string[],
  flags: ControlFlags & { question?: string; skip?: boolean },
): Promise<void> {
  const { answerIn } = await import('./screen/agent-question.js');
  const [client, conversation] = await connectTo(name);
  const { items } = await client.listQuestions(conversation);
  const question = items.find(({ id }) => id.startsWith(flags.question ?? ''));
  if (!question)
    throw new DecklogError('not_found', `No ${flags.question ? 'such ' : ''}question waits for an answer.`);
  const parts = flags.skip ? [] : question.parts;
  if (lines.length !== parts.length) {
    await showQuestion(conversation, question);
    throw new DecklogError(
      'invalid_input',
      `It takes ${counted(question.parts.length, 'answer')}, or --skip.`,
    );
  }
  const answers = parts.map((part, index) => answerIn(lines[index] ?? '', { question, part }));
  await client.answerQuestion(conversation, question.id, answers, { takeOver: flags.takeOver });
  print(flags, { question: question.id, answers }, () => 'Answered.');
}

async function showQuestion(conversation: string, question: QuestionMark): Promise<void> {
  const { questionCards } = await import('./screen/agent-question.js');
  const answers = question.plan === null ? question.parts.map(() => 'NUMBER').join(' ') : 'y';
  const command = `decklog answer ${shortId(conversation)} --question ${shortId(question.id)} ${answers}`;
  const cards = questionCards(question, process.stderr.columns || 100);
  remark(
    [...cards.slice(1), `${question.plan === null ? 'Answer' : 'Accept'} it with: ${command}`].join('\n'),
  );
}

async function showApproval(approval: Approval, withCommand: boolean): Promise<void> {
  const { approvalCard } = await import('./screen/approval.js');
  const card = approvalCard(approval, { width: process.stderr.columns || 100, height: Infinity });
  const command = `decklog approve ${shortId(approval.target.conversation)} --digest ${approval.intentDigest.slice(0, SHOWN_DIGEST_LENGTH)}`;
  remark([...card.slice(1), ...(withCommand ? [`Allow it with: ${command}`] : [])].join('\n'));
}
