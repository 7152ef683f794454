import { once } from 'node:events';
import WebSocket from 'ws';
import { DecklogClient, type ClientOptions, type Frame } from '../../libs/client/index.js';
import {
  ATTENTION_KINDS,
  AttentionItem,
  ExecutionView,
  recordSchemas,
  type RecordKind,
  type RecordOf,
  type ServerFrame,
} from '../../libs/contracts/index.js';
import { Task } from '../../libs/contracts/tasks/index.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { until } from './until.js';

// Importing this file adds the two hooks below to the importing test file.
const violations: string[] = [];
const toClose: { close(): void }[] = [];

function failOnViolations(): void {
  const found = violations.splice(0);
  if (found.length > 0) throw new Error(`The server broke the CHAT-01 contract:\n${found.join('\n')}`);
}

afterEach(failOnViolations);
afterAll(() => {
  for (const open of toClose.splice(0)) open.close();
  failOnViolations();
});

/** What is wrong with each record in a value, at any depth. Anything with a `kind` counts as a record. */
export function violationsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  if (isExecution(value)) return violationsOf(value);
  if (!('kind' in value)) return Object.values(value).flatMap(violationsIn);
  return violationsOf(value);
}

function isExecution(value: unknown): boolean {
  return typeof value === 'object' && value !== null && 'events_truncated' in value;
}

function violationsOf(record: unknown): string[] {
  const kind = String((record as { kind?: unknown } | null)?.kind);
  try {
    if (isExecution(record)) requireValid(ExecutionView, record, 'execution');
    else if (ATTENTION_KINDS.some((one) => one === kind) && 'subject' in (record as object))
      requireValid(AttentionItem, record, 'attention item');
    else if (kind === 'cli' || kind === 'api') requireValid(Task, record, 'task');
    else if (!Object.hasOwn(recordSchemas, kind)) throw new Error(`${kind} is not a kind of record`);
    else requireValid(recordSchemas[kind as RecordKind], record, kind);
    return [];
  } catch (error) {
    return [`${(error as Error).message} in ${JSON.stringify(record)?.slice(0, 2000)}`];
  }
}

function recordsIn({ event, data }: Frame): unknown[] {
  if (event === 'record') return [data];
  if (event === 'reply') return [data.receipt, ...data.records];
  return event === 'projection' && data.projection !== 'hosts' && data.value !== null ? [data.value] : [];
}

/** The frames that a client or socket has seen, in order. */
export class FrameLog {
  readonly frames: Frame[] = [];

  add(frame: Frame): void {
    this.frames.push(frame);
    violations.push(...recordsIn(frame).flatMap(violationsOf));
  }

  /** The records of one kind that came in `record` frames. */
  records<K extends RecordKind>(kind: K): RecordOf<K>[] {
    return this.frames.flatMap(({ event, data }) =>
      event === 'record' && data.kind === kind ? [data as RecordOf<K>] : [],
    );
  }
}

export const validatedFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, init);
  const isJson = response.headers.get('content-type')?.startsWith('application/json');
  if (isJson && !/\/attachments\/|\/openapi\.json$/.test(response.url)) {
    violations.push(...violationsIn(await response.clone().json()));
  }
  return response;
};

export type ValidatedClient = DecklogClient & { log: FrameLog };

/** A client whose every received record is validated. It is closed when the test file ends. */
export function validatedClient(options: ClientOptions): ValidatedClient {
  const log = new FrameLog();
  const client = new DecklogClient({
    maxRetryDelayMs: 200,
    ...options,
    fetch: validatedFetch,
    onFrame: (frame) => {
      log.add(frame);
      options.onFrame?.(frame);
    },
  });
  toClose.push(client);
  return Object.assign(client, { log });
}

type DataOf<E> = Extract<ServerFrame, { event: E }>['data'];

/** A socket with no client logic, for frames that a client would never send. Records are validated too. */
export class RawSocket {
  readonly log = new FrameLog();
  /** The close code. */
  readonly closed: Promise<number>;
  private readonly taken = new Set<Frame>();

  private constructor(readonly socket: WebSocket) {
    socket.on('message', (data) => this.log.add(JSON.parse(String(data)) as ServerFrame));
    socket.on('error', () => undefined);
    this.closed = new Promise((resolve) => socket.once('close', resolve));
  }

  /** Rejects with `Unexpected server response: STATUS` if the upgrade is refused. */
  static async open(to: {
    url: string;
    path?: string;
    token?: string;
    headers?: Record<string, string>;
  }): Promise<RawSocket> {
    const headers = { ...(to.token && { authorization: `Bearer ${to.token}` }), ...to.headers };
    const raw = new RawSocket(
      new WebSocket(`${to.url.replace(/^http/, 'ws')}${to.path ?? '/ws'}`, { headers }),
    );
    toClose.push(raw);
    await once(raw.socket, 'open');
    return raw;
  }

  send(event: string, data: unknown): void {
    this.socket.send(JSON.stringify({ event, data }));
  }

  /** The data of the earliest such frame that no other call has taken, waiting for it if need be. */
  async next<E extends ServerFrame['event']>(
    event: E,
    matches: (data: DataOf<E>) => boolean = () => true,
  ): Promise<DataOf<E>> {
    const frame = await until(() => {
      const found = this.log.frames.find(
        (one) => !this.taken.has(one) && one.event === event && matches(one.data as DataOf<E>),
      );
      if (found) this.taken.add(found);
      return found;
    }, `a frame "${event}" with ${matches.toString()}`);
    return frame.data as DataOf<E>;
  }

  close(): void {
    this.socket.terminate();
  }
}
