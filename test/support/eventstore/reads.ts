import { once } from 'node:events';
import shared from '@eventstore/db-client/generated/shared_pb.js';
import streams, { type ReadReq, type ReadResp } from '@eventstore/db-client/generated/streams_pb.js';
import type { ServerWritableStream } from '@grpc/grpc-js';
import { tombstoned } from './faults.js';
import { endCall, type Node } from './node.js';
import type { Written } from './store.js';

type Call = ServerWritableStream<ReadReq, ReadResp>;

const BACKWARDS = 1;

export async function serveRead(node: Node, call: Call): Promise<void> {
  const options = call.request.getOptions()!;
  const gone = new AbortController();
  node.openCalls.add(call);
  call.on('close', () => {
    node.openCalls.delete(call);
    gone.abort();
  });
  if (node.isHung()) return;
  const refusal = refusalOf(node, call, options);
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

function refusalOf(node: Node, { metadata }: Call, options: ReadReq.Options) {
  // A subscription meets the demand for the leader only when it has history to read.
  const hasNoHistory = options.hasSubscription() && startOf(options) >= node.store.all.at(-1)!.position;
  const name = streamOf(options);
  if (name !== undefined && node.store.tombstoned.has(name)) return tombstoned(name);
  return hasNoHistory ? undefined : node.redirect(metadata);
}

function streamOf(options: ReadReq.Options): string | undefined {
  const name = options.getStream()?.getStreamIdentifier()!.getStreamName_asU8();
  return name && Buffer.from(name).toString();
}

function filterOf(options: ReadReq.Options): (event: Written) => boolean {
  const prefixes = options.getFilter()?.getStreamIdentifier()!.getPrefixList() ?? [''];
  return ({ stream }) => prefixes.some((prefix) => stream.startsWith(prefix));
}

function* read(node: Node, options: ReadReq.Options): Generator<ReadResp> {
  const backwards = options.getReadDirection() === BACKWARDS;
  const stream = options.getStream();
  const name = streamOf(options);
  const events = (name ? node.store.eventsOf(name) : node.store.all)
    .filter(node.hasReplicated)
    .filter(filterOf(options));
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
  const isWanted = filterOf(options);
  const after = startOf(options);
  let index = all.findLastIndex(({ position }) => position <= after) + 1;
  yield new ReadResp().setConfirmation(new ReadResp.SubscriptionConfirmation());
  for (let announced = false, reached = after, { scavenges } = node.store; ;) {
    if (scavenges !== node.store.scavenges)
      index = all.findLastIndex(({ position }) => position <= reached) + 1;
    scavenges = node.store.scavenges;
    const event = all[index];
    if (event && node.hasReplicated(event)) {
      index += 1;
      // One from beyond the end waits for the log to get there.
      if (event.position <= after) continue;
      reached = event.position;
      if (isWanted(event)) yield eventResponse(event);
      if (index % options.getFilter()!.getMax() !== 0) continue;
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
