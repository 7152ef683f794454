import shared, { type StreamIdentifier } from '@eventstore/db-client/generated/shared_pb.js';
import streams, {
  type BatchAppendReq,
  type ReadReq,
  type ReadResp,
} from '@eventstore/db-client/generated/streams_pb.js';
import { BEFORE_FIRST_EVENT, NO_STREAM, type NewEvent } from '../event-log.js';
import { jsonOf } from '../serialised.js';

const { Options } = streams.ReadReq;
/** A subscription says how far it has come after this many events, whoever wrote them. */
const EVENTS_PER_CHECKPOINT = 100;
/** How many events the server looks through before it lets another read have a turn. */
const EVENTS_PER_SCAN = 4000;

/** Where an event lies in the database, whoever wrote it. */
export interface Place {
  id: string;
  stream: string;
  revision: number;
  /** In bytes, so a number holds it exactly up to 8 PiB. */
  offset: number;
}

export interface Recorded extends Place {
  type: string;
  data: Uint8Array;
  metadata: Uint8Array;
}

export type Proposed = Omit<NewEvent, 'metadata'> & { metadata: object };

export function appendTo(stream: string, expectedRevision: number, events: Proposed[]): BatchAppendReq {
  const options = new streams.BatchAppendReq.Options().setStreamIdentifier(identifierOf(stream));
  if (expectedRevision === NO_STREAM) options.setNoStream(new shared.Empty());
  else options.setStreamPosition(String(expectedRevision));
  const messages = events.map(({ id, type, data, metadata }) => {
    const message = new streams.BatchAppendReq.ProposedMessage().setId(new shared.UUID().setString(id));
    message.getMetadataMap().set('type', type).set('content-type', 'application/json');
    return message.setData(jsonOf(data)).setCustomMetadata(jsonOf(metadata));
  });
  return new streams.BatchAppendReq().setOptions(options).setProposedMessagesList(messages).setIsFinal(true);
}

/** `from` is included, and Infinity is the stream's end. */
export function readStream(stream: string, from: number, count: number, backwards = false): ReadReq {
  const source = new Options.StreamOptions().setStreamIdentifier(identifierOf(stream));
  if (from === Infinity) source.setEnd(new shared.Empty());
  else source.setRevision(String(from));
  return requestOf(unfiltered().setStream(source).setCount(String(count)), backwards);
}

/** The database's newest event, whoever wrote it. */
export function readNewest(): ReadReq {
  return requestOf(unfiltered().setAll(allFrom(Infinity)).setCount('1'), true);
}

/** The streams with these prefixes, from an offset to the end, or backwards from the end if that is Infinity. */
export function scan(prefixes: string[], from: number): ReadReq {
  const options = filtered(prefixes, from, EVENTS_PER_SCAN).setCount(String(Number.MAX_SAFE_INTEGER));
  return requestOf(options, from === Infinity);
}

export function subscribeTo(prefixes: string[], after: number): ReadReq {
  const options = filtered(prefixes, after, EVENTS_PER_CHECKPOINT);
  return requestOf(options.setSubscription(new Options.SubscriptionOptions()), false);
}

export function recordedIn(response: ReadResp): Recorded | undefined {
  const event = response.getEvent()?.getEvent();
  return (
    event && {
      id: event.getId()?.getString() ?? '',
      stream: streamNamedBy(event),
      revision: Number(event.getStreamRevision()),
      offset: Number(event.getCommitPosition()),
      type: event.getMetadataMap().get('type') ?? '',
      data: event.getData_asU8(),
      metadata: event.getCustomMetadata_asU8(),
    }
  );
}

export function streamNamedBy(message: { getStreamIdentifier(): StreamIdentifier | undefined }): string {
  return textOf(message.getStreamIdentifier()?.getStreamName_asU8() ?? new Uint8Array());
}

export function textOf({ buffer, byteOffset, byteLength }: Uint8Array): string {
  return Buffer.from(buffer, byteOffset, byteLength).toString();
}

function requestOf(options: ReadReq.Options, backwards: boolean): ReadReq {
  const { FORWARDS, BACKWARDS } = Options.ReadDirection;
  options.setUuidOption(new Options.UUIDOption().setString(new shared.Empty()));
  return new streams.ReadReq().setOptions(options.setReadDirection(backwards ? BACKWARDS : FORWARDS));
}

function unfiltered(): ReadReq.Options {
  return new Options().setNoFilter(new shared.Empty());
}

function filtered(prefixes: string[], from: number, window: number): ReadReq.Options {
  const filter = new Options.FilterOptions()
    .setStreamIdentifier(new Options.FilterOptions.Expression().setPrefixList(prefixes))
    .setMax(window)
    .setCheckpointintervalmultiplier(1);
  return new Options().setAll(allFrom(from)).setFilter(filter);
}

function allFrom(offset: number): ReadReq.Options.AllOptions {
  const all = new Options.AllOptions();
  if (offset === BEFORE_FIRST_EVENT) return all.setStart(new shared.Empty());
  if (offset === Infinity) return all.setEnd(new shared.Empty());
  const text = String(offset);
  return all.setPosition(new Options.Position().setCommitPosition(text).setPreparePosition(text));
}

function identifierOf(stream: string): StreamIdentifier {
  return new shared.StreamIdentifier().setStreamName(Buffer.from(stream));
}
