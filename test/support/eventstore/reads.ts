import { once } from 'node:events';
import shared from '@eventstore/db-client/generated/shared_pb.js';
import streams, { type ReadReq, type ReadResp } from '@eventstore/db-client/generated/streams_pb.js';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { BAD_POSITION } from './faults.js';
import { endCall, type Node } from './node.js';
import type { Written } from './store.js';

type Call = ServerWritableStream<ReadReq, ReadResp>;

const BACKWARDS = 1;
const CHECKPOINT_EVERY = 32;

export async function serveRead(node: Node, call: Call): Promise<void> {
  const options = call.request.getOptions()!;
  const gone = new AbortController();
  node.openCalls.add(call);
  call.on('close', () => {
    node.openCalls.delete(call);
    gone.abort();
  });
  if (node.isHung()) return;
  const refusal = node.redirect(call.metadata) ?? (startsAtAnEvent(node, options) ? undefined : BAD_POSITION);
  if (refusal) return endCall(call, refusal);

  const fault = node.faults.take(options.hasSubscription() ? 'subscribe' : 'read');
  let eventsLeft = fault ? (fault.afterEvents ?? 0) : Infinity;
  const responses = options.hasSubscription()
    ? subscription(node, options, gone.signal)
    : read(node, options);
  try {
    if (eventsLeft > 0)
      for await (const response of responses) {
        if (!call.write(response)) await once(call, 'drain', gone);
        if (response.hasEvent() && --eventsLeft === 0) break;
      }
    endCall(call, fault?.ending ?? 'clean-end');
  } catch (error) {
    if (!gone.signal.aborted) throw error;
  }
}

function startsAtAnEvent({ store }: Node, options: ReadReq.Options): boolean {
  const start = options.getAll()?.getPosition()?.getCommitPosition();
  return start === undefined || store.all.some(({ position }) => position === Number(start));
}

function* read(node: Node, options: ReadReq.Options): Generator<ReadResp> {
  const backwards = options.getReadDirection() === BACKWARDS;
  const stream = options.getStream();
  const name = stream && Buffer.from(stream.getStreamIdentifier()!.getStreamName_asU8()).toString();
  const events = (name ? node.store.eventsOf(name) : node.store.all).filter(node.hasReplicated);
  if (stream && events.length === 0) {
    const notFound = new streams.ReadResp.StreamNotFound().setStreamIdentifier(stream.getStreamIdentifier());
    return yield new streams.ReadResp().setStreamNotFound(notFound);
  }
  const from = startOf(options);
  // A stream read includes its start either way. A read of `$all` includes it only forwards.
  const chosen = backwards
    ? events.filter((event) => (stream ? event.revision <= from : event.position < from)).reverse()
    : events.filter((event) => (stream ? event.revision : event.position) >= from);
  for (const event of chosen.slice(0, Number(options.getCount()))) yield eventResponse(event);
}

async function* subscription(
  node: Node,
  options: ReadReq.Options,
  signal: AbortSignal,
): AsyncGenerator<ReadResp> {
  const { ReadResp } = streams;
  const { all } = node.store;
  const types = new RegExp(options.getFilter()?.getEventType()?.getRegex() ?? '');
  const after = startOf(options);
  let index = all.findLastIndex(({ position }) => position <= after) + 1;
  yield new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation());
  for (let announced = false; ;) {
    const event = all[index];
    if (event && node.hasReplicated(event)) {
      if (types.test(event.type)) yield eventResponse(event);
      if (++index % CHECKPOINT_EVERY !== 0 || !options.hasFilter()) continue;
      const offset = String(event.position);
      yield new ReadResp().setCheckpoint(
        new ReadResp.Checkpoint().setCommitPosition(offset).setPreparePosition(offset),
      );
    } else if (announced) {
      await once(node.store, 'written', { signal });
    } else {
      announced = true;
      yield new ReadResp().setCaughtUp(new ReadResp.CaughtUp());
    }
  }
}

function startOf(options: ReadReq.Options): number {
  const source = options.getStream() ?? options.getAll()!;
  if (source.hasStart()) return -1;
  if (source.hasEnd()) return Infinity;
  return Number(options.getStream()?.getRevision() ?? options.getAll()!.getPosition()!.getCommitPosition());
}

function eventResponse(event: Written): ReadResp {
  const { ReadResp } = streams;
  const offset = String(event.position);
  const recorded = new ReadResp.ReadEvent.RecordedEvent()
    .setId(new shared.UUID().setString(event.id))
    .setStreamIdentifier(new shared.StreamIdentifier().setStreamName(Buffer.from(event.stream)))
    .setStreamRevision(String(event.revision))
    .setCommitPosition(offset)
    .setPreparePosition(offset)
    .setCustomMetadata(event.metadata)
    .setData(event.data);
  recorded
    .getMetadataMap()
    .set('type', event.type)
    .set('content-type', event.contentType)
    .set('created', '0');
  return new ReadResp().setEvent(new ReadResp.ReadEvent().setEvent(recorded).setCommitPosition(offset));
}
