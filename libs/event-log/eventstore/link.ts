import { randomInt, randomUUID } from 'node:crypto';
import { convertToCommandError, EventStoreDBClient } from '@eventstore/db-client';
import { unpackToCommandError } from '@eventstore/db-client/dist/streams/appendToStream/unpackError.js';
import rpc from '@eventstore/db-client/generated/status_pb.js';
import {
  Client,
  connectivityState,
  type Channel,
  type ClientDuplexStream,
  type ClientReadableStream,
} from '@grpc/grpc-js';
import {
  APPEND,
  READ,
  recordedIn,
  type AppendResponse,
  type Method,
  type ReadResponse,
  type Recorded,
} from './messages.js';
import { malformedUrl, type ServerUrl } from './server-url.js';

/** gRPC sends one message of a call in each turn of the event loop, so appends that come together need several calls. */
const APPEND_CALLS = 16;

/**
 * The calls to one process of one node, until any of them fails. The official client finds the node and sets up TLS,
 * through two protected members. Its own calls lack deadlines, a filtered read, and checkpoints that come in order.
 */
export class Link {
  private readonly dropping = new AbortController();
  readonly dropped = this.dropping.signal;
  private readonly streams: Client;
  private readonly reads = new Set<ClientReadableStream<ReadResponse>>();
  private readonly appends: AppendStream[] = [];
  private sent = 0;

  private constructor(
    private readonly url: ServerUrl,
    private readonly client: EventStoreDBClient,
    private readonly channel: Channel,
    private readonly requiresLeader: boolean,
  ) {
    this.streams = new Client('', undefined as never, { channelOverride: channel });
  }

  static async open(url: ServerUrl, leader: string | undefined, requiresLeader = true): Promise<Link> {
    let client: EventStoreDBClient;
    try {
      client = EventStoreDBClient.connectionString(url.connectionStringFor(leader));
    } catch (error) {
      // The position counts the settings that were added, so it would mislead.
      throw malformedUrl((error as Error).message.replace(/ at position \d+|\.$/g, ''));
    }
    try {
      return new Link(url, client, await client['getChannel'](), requiresLeader);
    } catch (error) {
      if (leader) throw error;
      // A failed search for the leader names no cause, such as a certificate. A call to one of the nodes does.
      const nodes = url.address.split(',');
      return Link.open(url, nodes[randomInt(nodes.length)]);
    }
  }

  /** gRPC would connect again unseen, perhaps to a server that was started on other files. */
  dropOnDisconnect(): void {
    if (!this.dropped.aborted)
      this.channel.watchConnectivityState(connectivityState.READY, Infinity, () => this.drop());
  }

  /** Appends under way may still be answered. Reads and subscriptions fail. */
  drop(): void {
    if (this.dropped.aborted) return;
    this.dropping.abort();
    for (const read of this.reads) read.cancel();
    for (const stream of this.appends) stream.retire();
    this.channel.close();
  }

  append(request: object, answerMs: number): Promise<number> {
    const stream = (this.appends[this.sent++ % APPEND_CALLS] ??= new AppendStream(
      this.streams.makeBidiStreamRequest(...APPEND, ...this.terms(Infinity)),
      () => this.drop(),
    ));
    return stream.send(request, answerMs);
  }

  call(request: object, deadline = Infinity): ClientReadableStream<ReadResponse> {
    const call = this.streams.makeServerStreamRequest(...READ, request, ...this.terms(deadline));
    this.reads.add(call);
    // A cancelled call emits an error after its reader has left.
    return call.on('error', () => undefined).on('status', () => this.reads.delete(call));
  }

  /** Gives each event to `take`, until that has had enough. A stream that does not exist has none. */
  async read(request: object, answerMs: number, take: (event: Recorded) => 'more' | 'enough'): Promise<void> {
    const call = this.call(request, Date.now() + answerMs);
    try {
      for await (const response of call as AsyncIterable<ReadResponse>) {
        const event = recordedIn(response);
        if (!event || take(event) === 'more') continue;
        call.cancel();
        return;
      }
    } catch (error) {
      throw convertToCommandError(error as Error);
    }
  }

  /** For a request with a count of one. */
  async readOne(request: object, answerMs: number): Promise<Recorded | undefined> {
    let only: Recorded | undefined;
    await this.read(request, answerMs, (event) => {
      only = event;
      return 'more';
    });
    return only;
  }

  ask<Response>(method: Method<Response>, request: object, answerMs: number): Promise<Response> {
    return new Promise((resolve, reject) => {
      this.streams.makeUnaryRequest(
        ...method,
        request,
        ...this.terms(Date.now() + answerMs),
        (error, response) => (error ? reject(convertToCommandError(error)) : resolve(response as Response)),
      );
    });
  }

  private terms(deadline: number): ReturnType<EventStoreDBClient['callArguments']> {
    // Reads require the leader too: a follower can lag, and would hide a write that was acknowledged.
    const options = { credentials: this.url.credentials, requiresLeader: this.requiresLeader };
    return this.client['callArguments'](options, { deadline });
  }
}

interface Waiting {
  resolve: (offset: number) => void;
  reject: (error: Error) => void;
  timer: NodeJS.Timeout;
}

/** One long call that carries many appends, which costs a fraction of a call for each. */
class AppendStream {
  private readonly waiting = new Map<string, Waiting>();
  private isRetired = false;

  constructor(
    private readonly call: ClientDuplexStream<object, AppendResponse>,
    onEnd: () => void,
  ) {
    const end = (error: Error): void => {
      for (const id of this.waiting.keys()) this.take(id)?.reject(error);
      onEnd();
    };
    call.on('data', (response: AppendResponse) => this.answer(response));
    call.on('error', (error) => end(convertToCommandError(error)));
    call.on('end', () => end(new Error('it ended the call')));
  }

  /** Resolves to the offset of the last event. */
  send(request: object, answerMs: number): Promise<number> {
    return new Promise((resolve, reject) => {
      const id = randomUUID();
      const timer = setTimeout(() => this.take(id)?.reject(new NoAnswer(answerMs)), answerMs);
      this.waiting.set(id, { resolve, reject, timer });
      this.call.write({ correlation: { text: id }, ...request });
    });
  }

  /** Ends the call once nothing waits on it. */
  retire(): void {
    this.isRetired = true;
    if (this.waiting.size === 0) this.call.cancel();
  }

  private answer({ correlation, success, failure, stream }: AppendResponse): void {
    const waiting = this.take(correlation.text);
    if (success?.position) return waiting?.resolve(success.position.commit.toNumber());
    const status = rpc.Status.deserializeBinary(new Uint8Array(failure));
    waiting?.reject(
      status.hasDetails()
        ? unpackToCommandError(status, stream?.name ?? '')
        : new Error(status.getMessage() || 'the answer to an append had no position'),
    );
  }

  private take(id: string): Waiting | undefined {
    const waiting = this.waiting.get(id);
    clearTimeout(waiting?.timer);
    this.waiting.delete(id);
    if (this.isRetired) this.retire();
    return waiting;
  }
}

export class NoAnswer extends Error {
  constructor(waitedMs: number) {
    super(`no answer in ${waitedMs} ms`);
  }
}
