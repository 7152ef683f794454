import protobuf from 'protobufjs';
import { BEFORE_FIRST_EVENT, NO_STREAM, type NewEvent } from '../event-log.js';
import { jsonOf } from '../serialised.js';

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
  data: Buffer;
  metadata: Buffer;
}

export type Proposed = Omit<NewEvent, 'metadata'> & { metadata: object };

export function appendTo(name: string, revision: number, events: Proposed[]): object {
  return {
    options: revision === NO_STREAM ? { stream: { name }, noStream: {} } : { stream: { name }, revision },
    events: events.map(({ id, type, data, metadata }) => ({
      id: { text: id },
      headers: { type, 'content-type': 'application/json' },
      metadata: jsonOf(metadata),
      data: jsonOf(data),
    })),
    isFinal: true,
  };
}

/** `from` is included, and Infinity is the stream's end. */
export function readStream(name: string, from: number, count: number, backwards = false): object {
  const one = from === Infinity ? { stream: { name }, end: {} } : { stream: { name }, revision: from };
  return read({ one, count, backwards, noFilter: {} });
}

/** The database's newest event, whoever wrote it. */
export function readNewest(): object {
  return read({ all: allFrom(Infinity), count: 1, backwards: true, noFilter: {} });
}

/** The streams with these prefixes, from an offset to the end, or backwards from the end if that is Infinity. */
export function scan(prefixes: string[], from: number): object {
  const filter = { names: { prefixes }, window: EVENTS_PER_SCAN };
  return read({ all: allFrom(from), count: Number.MAX_SAFE_INTEGER, backwards: from === Infinity, filter });
}

export function subscribeTo(prefixes: string[], after: number): object {
  const filter = { names: { prefixes }, window: EVENTS_PER_CHECKPOINT, windowsPerCheckpoint: 1 };
  return read({ all: allFrom(after), subscription: {}, filter });
}

export function recordedIn({ found }: ReadResponse): Recorded | undefined {
  if (!found) return undefined;
  const { id, stream, revision, commit, headers, data, metadata } = found.event;
  return {
    id: id.text,
    stream: stream.name,
    revision: revision.toNumber(),
    offset: commit.toNumber(),
    type: headers.type,
    data,
    metadata,
  };
}

function read(options: object): object {
  return { options: { ids: { text: {} }, ...options } };
}

function allFrom(offset: number): object {
  if (offset === BEFORE_FIRST_EVENT) return { start: {} };
  return offset === Infinity ? { end: {} } : { position: { commit: offset, prepare: offset } };
}

/**
 * The fields of EventStoreDB's services that Decklog uses. The official client's generated classes take
 * several times as long to write and read them, which shows in every request.
 */
const { root } = protobuf.parse(`
  syntax = "proto2";
  message Empty {}
  message Id { optional string text = 2; }
  message Stream { optional string name = 3; }
  message Position { optional uint64 commit = 1; optional uint64 prepare = 2; }

  message AppendRequest {
    message Options { optional Stream stream = 1; optional uint64 revision = 2; optional Empty noStream = 3; }
    message Event { optional Id id = 1; map<string, string> headers = 2; optional bytes metadata = 3; optional bytes data = 4; }
    optional Id correlation = 1; optional Options options = 2; repeated Event events = 3; optional bool isFinal = 4;
  }
  message AppendResponse {
    message Success { optional Position position = 3; }
    optional Id correlation = 1; optional bytes failure = 2; optional Success success = 3; optional Stream stream = 4;
  }

  message ReadRequest {
    message OneStream { optional Stream stream = 1; optional uint64 revision = 2; optional Empty end = 4; }
    message AllStreams { optional Position position = 1; optional Empty start = 2; optional Empty end = 3; }
    message Names { repeated string prefixes = 2; }
    message Filter { optional Names names = 1; optional uint32 window = 3; optional uint32 windowsPerCheckpoint = 5; }
    message IdForm { optional Empty text = 2; }
    message Options {
      optional OneStream one = 1; optional AllStreams all = 2; optional bool backwards = 3; optional uint64 count = 5;
      optional Empty subscription = 6; optional Filter filter = 7; optional Empty noFilter = 8; optional IdForm ids = 9;
    }
    optional Options options = 1;
  }
  message ReadResponse {
    message Event {
      optional Id id = 1; optional Stream stream = 2; optional uint64 revision = 3; optional uint64 commit = 5;
      map<string, string> headers = 6; optional bytes metadata = 7; optional bytes data = 8;
    }
    message Found { optional Event event = 1; }
    optional Found found = 1; optional Empty confirmation = 2; optional Position checkpoint = 3;
  }

  message TombstoneRequest {
    message Options { optional Stream stream = 1; optional Empty any = 4; }
    optional Options options = 1;
  }
  message ScavengeRequest {
    message Options { optional int32 threads = 1; }
    optional Options options = 1;
  }
  message Cluster {
    message EndPoint { optional string address = 1; optional uint32 port = 2; }
    message Member { optional EndPoint endPoint = 5; }
    repeated Member members = 1;
  }
`);

/** How the library gives a 64-bit number. */
interface Long {
  toNumber(): number;
}

export interface AppendResponse {
  correlation: { text: string };
  /** A `google.rpc.Status`. */
  failure: Uint8Array;
  success: { position: { commit: Long } | null } | null;
  stream: { name: string } | null;
}

export interface ReadResponse {
  found: {
    event: {
      id: { text: string };
      stream: { name: string };
      revision: Long;
      commit: Long;
      headers: { type: string };
      metadata: Buffer;
      data: Buffer;
    };
  } | null;
  confirmation: object | null;
  checkpoint: { commit: Long } | null;
}

export type Method<Response> = [
  path: string,
  encode: (request: object) => Buffer,
  decode: (bytes: Buffer) => Response,
];

export const APPEND = method<AppendResponse>(
  'streams.Streams/BatchAppend',
  'AppendRequest',
  'AppendResponse',
);
export const READ = method<ReadResponse>('streams.Streams/Read', 'ReadRequest', 'ReadResponse');
export const TOMBSTONE = method('streams.Streams/Tombstone', 'TombstoneRequest', 'Empty');
export const SCAVENGE = method('operations.Operations/StartScavenge', 'ScavengeRequest', 'Empty');
export const GOSSIP = method<{ members: { endPoint: { address: string; port: number } }[] }>(
  'gossip.Gossip/Read',
  'Empty',
  'Cluster',
);

function method<Response>(name: string, request: string, response: string): Method<Response> {
  const [requests, responses] = [root.lookupType(request), root.lookupType(response)];
  return [
    `/event_store.client.${name}`,
    (message) => requests.encode(message).finish() as Buffer,
    (bytes) => responses.decode(bytes) as Response,
  ];
}
