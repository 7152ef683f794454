import { actorStreams } from '../../access/index.js';
import { DecklogError, statusLabelOf, type Replay } from '../../contracts/index.js';
import { allowRuleStreams, capsInWords, capStreams, conversationStreams } from '../../conversations/index.js';
import { NO_STREAM, type EventLog } from '../../event-log/index.js';
import {
  applyDecision,
  BlobStore,
  categoryOf,
  DecisionAssembler,
  type Decider,
  type DomainEvent,
  type StoredDecision,
  type Transition,
} from '../../event-sourcing/index.js';
import { executionStreams } from '../../executions/index.js';
import { taskStreams, viewOf } from '../../tasks/index.js';
import { withholdingStreams, withoutSecret, type Mask } from '../../withholding/index.js';
import { withoutDigests } from '../disclosed-stream.js';
import { conversationView, ReplayedFeed, type ReplayView } from './replayed-conversation.js';

/** A replay holds the protocol's records, in which a digest must look like one. */
const BLANK_DIGEST = '0'.repeat(64);

/** A revision, or a time in milliseconds. With neither, the end of the stream. */
export interface ReplayPoint {
  revision?: number;
  time?: number;
}

interface ReplayRequest {
  log: EventLog;
  mask: Mask;
  stream: string;
  point: ReplayPoint;
}

type Replayer = (request: ReplayRequest) => Promise<ReplayView & { decision: StoredDecision }>;

const REPLAYERS = new Map<string, Replayer>([
  [conversationStreams.category, replayConversation],
  replayer(taskStreams, (held) => {
    const task = viewOf(held);
    const Attempts = task.attempts.map(({ worker, state }) => `${state} (${worker})`).join(', ');
    return {
      state: task,
      summary: { Title: task.title, State: task.status.label, Submitter: task.submitter, Attempts },
    };
  }),
  replayer(
    executionStreams,
    ({ title, capability, state, cancelRequested, createdAt, startedAt, finishedAt }) => ({
      state: { title, capability, state, cancelRequested, createdAt, startedAt, finishedAt },
      summary: { Title: title, Capability: capability, State: statusLabelOf(state) },
    }),
  ),
  replayer(actorStreams, ({ role, heir, profile, tokens }) => ({
    state: { role, heir, profile, tokens: tokens.map(({ hash, maker, ...token }) => token) },
    summary: { Role: role ?? 'removed', Tokens: tokens.map(({ id, use }) => `${id} (${use})`).join('\n') },
  })),
  replayer(allowRuleStreams, (rules) => ({
    state: rules,
    summary: { 'In force': rules.map(({ text, by }) => `${text} (${by})`).join('\n') || 'none' },
  })),
  replayer(capStreams, (caps) => ({ state: caps, summary: { Caps: capsInWords(caps) } })),
  replayer(withholdingStreams, (inForce) => ({
    state: inForce.map(withoutSecret),
    summary: { 'In force': inForce.map(({ id }) => id).join('\n') || 'none' },
  })),
]);

/** Folds a stream from its first event with the deciders' own `evolve`. It reads no snapshot or read model. */
export async function replayStream(request: ReplayRequest): Promise<Replay> {
  const { log, mask, stream, point } = request;
  const replay = REPLAYERS.get(categoryOf(stream));
  if (!replay) {
    const message = `Only these kinds of stream have a state to show: ${[...REPLAYERS.keys()].join(', ')}.`;
    throw new DecklogError('invalid_input', message, 'Export it instead.');
  }
  const { decision, summary, messages, state } = await replay(request);
  const { revision, metadata } = decision.last;
  const lastRevision = await lastRevisionOf(log, stream);
  if ((point.revision ?? 0) > lastRevision)
    throw new DecklogError('invalid_input', `${stream} ends at revision ${lastRevision}.`);
  return {
    ...{ stream, revision, lastRevision, at: metadata.at, actor: metadata.actor },
    facts: decision.stored.map(({ type }) => type),
    summary: Object.fromEntries(Object.entries(summary).filter(([, value]) => value !== '')),
    messages,
    state: mask.isEmpty ? state : withoutDigests(state, BLANK_DIGEST),
  };
}

export async function lastRevisionOf(log: EventLog, stream: string): Promise<number> {
  for await (const { revision } of log.read(stream, { backwards: true, limit: 1 })) return revision;
  return NO_STREAM;
}

async function replayConversation(request: ReplayRequest): ReturnType<Replayer> {
  const { log, mask } = request;
  const replayed = new ReplayedFeed();
  const { state: conversation, decision } = await foldUntil(conversationStreams, request, (step, at) =>
    replayed.note(step, at),
  );
  const view = await conversationView(conversation, replayed.feed, new BlobStore(log));
  return { ...view, messages: replayed.messagesOf(conversation, mask), decision };
}

function replayer<State, F extends DomainEvent>(
  kind: Decider<State, F>,
  viewOf: (state: NonNullable<State>) => Omit<ReplayView, 'messages'>,
): [string, Replayer] {
  const replay: Replayer = async (request) => {
    const { state, decision } = await foldUntil(kind, request);
    return { ...viewOf(state), messages: [], decision };
  };
  return [kind.category, replay];
}

/** No state ever held half a decision, so a revision inside one stands for its end. */
async function foldUntil<State, F extends DomainEvent>(
  kind: Decider<State, F>,
  { log, stream, point: { revision = Infinity, time = Infinity } }: ReplayRequest,
  onStep?: (step: Transition<State, F>, at: string) => void,
): Promise<{ state: NonNullable<State>; decision: StoredDecision }> {
  const assembler = new DecisionAssembler();
  let reached: { state: NonNullable<State>; decision: StoredDecision } | undefined;
  let begins = '';
  for await (const event of log.read(stream)) {
    begins ||= event.metadata.at;
    if (Date.parse(event.metadata.at) > time) break;
    const decision = assembler.add(event);
    if (!decision) continue;
    const step = applyDecision(kind, reached ? reached.state : kind.initial, decision);
    const { state } = step;
    if (!state) throw new Error(`${stream} does not begin with its creation.`);
    onStep?.(step, event.metadata.at);
    reached = { state, decision };
    if (event.revision >= revision) break;
  }
  if (!reached) throw new DecklogError('invalid_input', `${stream} begins later, at ${begins}.`);
  return reached;
}
