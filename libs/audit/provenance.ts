import { hash } from 'node:crypto';
import { CommitProvenance, DecklogError, LandingCheck, shortCommit } from '../contracts/index.js';
import { conversationStreams, trailerOf, type ConversationEvent } from '../conversations/index.js';
import { chainFault, EMPTY_CHAIN, EventLog, headAt } from '../event-log/index.js';
import { decodeEvent } from '../event-sourcing/index.js';
import type { LandedCommit } from './projections/landed-commits.js';

type EventOf<Type> = Extract<ConversationEvent, { type: Type }>;

/**
 * Follows a commit's id to its bytes, their trailer to a hash, and that to the events. Whoever rewrites the log, even
 * with a whole new chain, cannot make that fit a commit that is already in git.
 */
export async function proveCommit(
  log: EventLog,
  { id, stream, made }: LandedCommit,
): Promise<Omit<CommitProvenance, 'cursor'>> {
  const unproved = (cause: string): DecklogError =>
    new DecklogError(
      'refused',
      `${shortCommit(id)} does not verify: ${cause}.`,
      'Run "decklog audit verify".',
    );
  let head = EMPTY_CHAIN;
  let asked: (EventOf<'landing-requested'> & { hash: string | null }) | undefined;
  let prepared: EventOf<'landing-prepared'> | undefined;
  let checks: LandingCheck[] = [];
  let finished: (EventOf<'landing-finished'> & { at: string }) | undefined;
  let isMerge = false;
  for await (const stored of log.read(stream)) {
    const fault = chainFault(head, stored);
    if (fault) throw unproved(`in ${stream}, ${fault}`);
    const event = decodeEvent(conversationStreams, stored);
    if (finished) isMerge ||= event.type === 'pull-request-seen' && event.pullRequest.mergeCommit === id;
    else if (event.type === 'landing-requested') asked = { ...event, hash: head.hash };
    else if (event.type === 'landing-prepared') [prepared, checks] = [event, []];
    else if (event.type === 'landing-checked')
      checks.push({ command: event.command, exit: event.exit, output: event.output });
    else if (event.type === 'landing-finished' && event.commit === made)
      finished = { ...event, at: stored.metadata.at };
    head = headAt(stored);
  }
  if (!asked?.hash || !prepared || !finished || !(id === made || isMerge || prepared.brings.includes(id)))
    throw unproved(`${stream} holds no landing of it`);
  const { object } = prepared;
  const conversation = stream.slice(stream.indexOf('-') + 1);
  if (hash(made.length === 40 ? 'sha1' : 'sha256', `commit ${Buffer.byteLength(object)}\0${object}`) !== made)
    throw unproved('the log has other content under its id');
  if (!object.endsWith(`\n${trailerOf(conversation, asked.hash)}\n`))
    throw unproved("its trailer has another hash than the conversation's history");
  const { by, author, revision } = asked;
  const { base, at, pullRequest } = finished;
  return {
    ...{ commit: id, landedAs: made, conversation, by, author: `${author.name} <${author.email}>`, at, base },
    ...{ url: pullRequest?.url ?? null, revision, hash: asked.hash, checks },
  };
}
