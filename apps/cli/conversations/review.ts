import type { Command } from 'commander';
import { Diff, FileChange } from '../../../libs/contracts/checkouts.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { Undone } from '../../../libs/contracts/index.js';
import { isOutage } from '../../../libs/contracts/outages.js';
import { anchorOf, lineOfComment, linesOfPatch } from '../../../libs/contracts/patch-lines.js';
import { leftInWords, NOT_COPIED } from '../../../libs/contracts/review-words.js';
import { startingWith } from '../ids.js';
import { EXIT } from '../terminal/exit-codes.js';
import { jsonCommand, wholeNumber } from '../terminal/flags.js';
import { counted, print, printList, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { latestNotices, reportStart } from './commands.js';
import { followTurn } from './narration.js';
import {
  connectTo,
  CONVERSATION_ARGUMENT,
  requireRightToControl,
  TAKE_OVER_FLAG,
  withConversation,
  type ControlFlags,
} from './open-conversation.js';
import { printTurn } from './wording.js';

export function addReviewCommands(program: Command): void {
  const review = program.command('review').description('comment on a change, and tick its files off');
  const about = (parent: Command, name: string, description: string): Command =>
    jsonCommand(parent, name, description).argument(...CONVERSATION_ARGUMENT);
  about(review, 'list', 'list the comments that have not been sent').action(list);
  about(review, 'comment', 'comment on a line of the whole change, and print the id of the comment')
    .argument('<file:line>', 'the path is from the top of the repository')
    .argument('<text...>', 'the comment')
    .option('--removed', 'it is a removed line, counted in the old file')
    .action(comment);
  about(review, 'remove', 'remove a comment')
    .argument('<comment>', 'its id, or a unique start of it')
    .action(remove);
  about(review, 'send', 'send all comments as one prompt, wait, and print the answer')
    .option(...TAKE_OVER_FLAG)
    .action(send);
  about(review, 'viewed', 'tick files off until they change again, and list which are')
    .argument('[file...]', 'paths from the top of the repository')
    .option('--clear', 'take the ticks back instead')
    .action(tick);
  about(program, 'undo', 'put the files back as they were before a turn; it counts as a turn itself')
    .option(
      '--to <turn>',
      'the first turn to undo (default: the last that changed a file)',
      wholeNumber(1, 999_999),
    )
    .action(undo);
  about(
    program,
    'fork',
    "start a conversation with the files and the memory of a turn's end, and print its id",
  )
    .option('--at <turn>', 'the turn to go on from (default: the last that is over)', wholeNumber(1, 999_999))
    .option('--title <text>', 'a name for lists')
    .action(fork);
}

async function list(name: string, flags: OutputFlags): Promise<void> {
  const [client, id] = await connectTo(name);
  const { comments } = await client.review.get(id);
  const files = comments.length > 0 ? (await client.checkouts.changes(id)).files : [];
  const placed = comments.map((each) => {
    const line = lineOfComment(
      each,
      linesOfPatch(files.find(({ path }) => path === each.path)?.patch ?? null),
    );
    return { ...each, line: line?.number ?? each.line, outdated: !line };
  });
  printList(flags, placed, 'There are no comments.', {
    ID: (each) => shortId(each.id),
    BY: 'by',
    ON: ({ path, line, outdated }) => `${path}:${line}${outdated ? ' (outdated)' : ''}`,
    COMMENT: 'text',
  });
}

async function comment(
  name: string,
  place: string,
  words: string[],
  flags: OutputFlags & { removed?: boolean },
): Promise<void> {
  const [, path = '', number] = /^(.+):(\d+)$/s.exec(place) ?? [];
  if (!number) throw new DecklogError('invalid_input', 'Name the line as FILE:LINE, such as src/app.ts:12.');
  const [client, id] = await connectTo(name);
  const { patch } = fileAt(path, await client.checkouts.changes(id));
  const anchor = linesOfPatch(patch)
    .map(anchorOf)
    .find((each) => each?.line === Number(number) && each.side === (flags.removed ? 'old' : 'new'));
  if (!anchor) {
    const remedy = 'See "decklog diff". A removed line needs --removed.';
    throw new DecklogError('not_found', `The diff of ${path} does not show line ${number}.`, remedy);
  }
  print(
    flags,
    await client.review.comment(id, { path, ...anchor, text: words.join(' ') }),
    (made) => made.id,
  );
}

function fileAt(wanted: string, { files }: Diff): FileChange {
  const file = files.find(({ path }) => path === wanted);
  if (file) return file;
  throw new DecklogError(
    'not_found',
    `${wanted} is not among the changed files.`,
    'See "decklog diff --files".',
  );
}

async function remove(name: string, start: string, flags: OutputFlags): Promise<void> {
  const [client, id] = await connectTo(name);
  const { comments } = await client.review.get(id);
  const match = startingWith(
    start,
    comments,
    'id',
    `No comment starts with "${start}".`,
    `review list ${shortId(id)}`,
  );
  print(flags, await client.review.removeComment(id, match.id), () => 'Removed.');
}

function send(name: string, { takeOver, json }: ControlFlags): Promise<void> {
  return withConversation(name, async (open) => {
    const { client, session } = open;
    const { conversation } = session;
    const ids = (await client.review.get(conversation)).comments.map(({ id }) => id);
    if (ids.length === 0) throw new DecklogError('refused', 'There are no comments to send.');
    requireRightToControl(session.state, takeOver);
    const { request } = await client.review.send(conversation, ids, { resume: true, takeOver });
    remark(`Sent ${counted(ids.length, 'comment')}.`);
    printTurn({ json }, await followTurn(open, request));
  });
}

async function tick(name: string, paths: string[], flags: OutputFlags & { clear?: boolean }): Promise<void> {
  const [client, id] = await connectTo(name);
  const changes = await client.checkouts.changes(id);
  for (const { path, fingerprint = '' } of paths.map((each) => fileAt(each, changes)))
    await client.review.setViewed(id, { path, fingerprint, viewed: !flags.clear });
  const { viewed } = await client.review.get(id);
  const files = changes.files.map(({ path, fingerprint = '' }) => ({
    path,
    viewed: viewed.includes(fingerprint),
  }));
  printList(flags, files, 'Nothing has changed.', {
    VIEWED: (file) => (file.viewed ? 'yes' : null),
    PATH: 'path',
  });
}

async function undo(name: string, flags: OutputFlags & { to?: number }): Promise<void> {
  const [client, id] = await connectTo(name);
  const undone = await client.checkouts.undo(id, flags.to).catch((error: unknown) => {
    if (isOutage(error))
      remark('If the undo has begun, it goes on by itself, and another would take it back.');
    throw error;
  });
  print(flags, undone, undoInWords);
  if (undone.restored > 0 && !flags.json)
    remark(`This is turn ${undone.turn}. To take it back: decklog undo ${shortId(id)} --to ${undone.turn}`);
  if (undone.left.length > 0) process.exitCode = EXIT.failed;
}

async function fork(
  name: string,
  { at, title, json }: OutputFlags & { at?: number; title?: string },
): Promise<void> {
  const [client, id] = await connectTo(name);
  const item = await client.checkouts.fork(id, { at, title });
  await reportStart(client, item, { json });
  if (item.availability !== 'available') return;
  for (const text of await latestNotices(client, item.conversation))
    if (text.startsWith(NOT_COPIED)) remark(text);
}

function undoInWords(undone: Undone): string {
  const left = leftInWords(undone).map((line) => `  ${line}`);
  const deed = `Put ${counted(undone.restored, 'file')} back as before turn ${undone.to}.`;
  return [deed, ...(left.length > 0 ? ['Not restored:', ...left] : [])].join('\n');
}
