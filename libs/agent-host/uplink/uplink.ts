import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import pRetry, { AbortError } from 'p-retry';
import type { Logger } from 'pino';
import {
  DecklogError,
  type Attachment,
  type Effect,
  type ErrorCode,
  type Host,
  type HostServer,
  type NumberedObservation,
  type StartEffect,
} from '../../contracts/index.js';
import { answerCall, callerOf, type Send } from '../../contracts/link/call-ends.js';
import { HOLDER_CALLS } from '../../contracts/link/host-calls.js';
import { HOST_LINK_VERSION, SERVER_CALLS, type ServerCalls } from '../../contracts/link/server-calls.js';
import { within } from '../../contracts/outages.js';
import { CallSocket, dial, LinkLost } from './call-socket.js';
import { Spool } from './spool.js';

/** Refusals that no other server, and no later attempt, would lift. */
const FINAL: ErrorCode[] = ['unauthenticated', 'forbidden', 'conflict', 'invalid_input', 'too_large'];
const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 3000;
const LEAVE_PATIENCE_MS = 20_000;

export interface UplinkOptions {
  urls: string[];
  token: string;
  name: string;
  spoolFile: string;
  maxSpoolBytes: number;
  onJoined: (url: string) => void;
  log: Logger;
}

/** A host's end of the link. To the host it is a server that is always there. */
export class Uplink implements HostServer {
  private readonly spool: Spool;
  private readonly news = new EventEmitter<{ spooled: [] }>();
  private readonly closing = new AbortController();
  /** The `start` of each run that has not been force-stopped. */
  private readonly running = new Map<string, StartEffect>();
  private socket: CallSocket | undefined;
  /** Set while a server has the backlog and gives effects. */
  private server: ServerCalls | undefined;
  private attempts = 0;

  constructor(
    private readonly host: Host,
    private readonly options: UplinkOptions,
  ) {
    const { spoolFile, maxSpoolBytes, log } = options;
    this.spool = new Spool(spoolFile, maxSpoolBytes, () => this.news.emit('spooled'), log);
    host.connect(this);
  }

  get isJoined(): boolean {
    return this.server !== undefined;
  }

  observe(observation: NumberedObservation): Promise<void> {
    return this.spool.add(observation);
  }

  async *readAttachment({ blob }: Attachment): AsyncGenerator<Uint8Array> {
    const base64 = await pRetry(() => this.server?.readAttachment(blob) ?? Promise.reject(new LinkLost()), {
      retries: Infinity,
      minTimeout: FIRST_RETRY_MS,
      factor: 1,
      signal: this.closing.signal,
      shouldRetry: ({ error }) => error instanceof DecklogError && error.code === 'unavailable',
    });
    yield Buffer.from(base64, 'base64');
  }

  /** Keeps the host joined to one of the servers until `close`. Rejects if it is refused for good. */
  async stayJoined(): Promise<void> {
    const { signal } = this.closing;
    // The pause doubles once every server has been tried, and starts anew after a link that was joined.
    const pauses = { minTimeout: FIRST_RETRY_MS / 2, maxTimeout: MAX_RETRY_MS, randomize: true };
    const factor = 2 ** (1 / this.options.urls.length);
    try {
      for (;;) {
        await pRetry((attempt) => this.tryNextServer(attempt), {
          ...pauses,
          factor,
          retries: Infinity,
          signal,
        });
        await delay(FIRST_RETRY_MS, undefined, { signal });
      }
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  /** With a server at hand the stops are logged with their proofs. Without one, the next start does that. */
  async close(): Promise<void> {
    if (this.server) await within(LEAVE_PATIENCE_MS, this.leave(this.server));
    this.closing.abort();
    this.socket?.close();
    this.spool.liftLimit();
    await this.host.close();
    this.spool.close();
  }

  /** The snapshot after a turn follows the proof of its stop, so the link stays until all is handed over. */
  private async leave(server: ServerCalls): Promise<void> {
    await server.leave().catch(() => undefined);
    this.spool.liftLimit();
    await this.host.close();
    while (this.server && this.spool.end > 0) await delay(FIRST_RETRY_MS);
  }

  /** Resolves when a link that was joined is lost, and rejects if it never was. */
  private async tryNextServer(attempt: number): Promise<void> {
    const { urls, log } = this.options;
    const url = urls[this.attempts++ % urls.length] as string;
    try {
      await this.serve(url);
    } catch (error) {
      if (error instanceof DecklogError && FINAL.includes(error.code)) throw new AbortError(error);
      const level =
        (this.isJoined || attempt <= urls.length) && !this.closing.signal.aborted ? 'warn' : 'debug';
      log[level]({ url, problem: (error as Error).message }, 'The host has no server, and keeps trying');
      if (!this.isJoined) throw new LinkLost();
    } finally {
      this.server = undefined;
      this.socket?.close();
    }
  }

  private async serve(url: string): Promise<void> {
    const { token, name, log } = this.options;
    const { id, incarnation } = this.host;
    const introduction = { id, incarnation, name, inventory: await this.host.inventory() };
    this.closing.signal.throwIfAborted();
    const answer: Send = (method, args) => this.answer(method, args);
    const socket = await dial(
      url,
      token,
      this.closing.signal,
      (...ends) => new CallSocket(...ends, answer, log),
    );
    this.socket = socket;
    const lost = new AbortController();
    void socket.closed.then(() => lost.abort(new LinkLost()));
    const server = callerOf(SERVER_CALLS, socket.call);
    await server.join(HOST_LINK_VERSION, introduction);
    await this.forward(server, this.spool.end);
    await this.resume(server);
    this.options.onJoined(url);
    while (socket.isOpen) {
      if (this.spool.end === 0)
        await once(this.news, 'spooled', lost).catch(() => lost.signal.throwIfAborted());
      await this.forward(server, this.spool.end);
    }
    throw new LinkLost();
  }

  /** One batch at a time, so that whichever server stores an observation has the earlier ones. */
  private async forward(server: ServerCalls, through: number): Promise<void> {
    for (let sent = 0; sent < through;) {
      const batch = this.spool.oldest();
      if (!batch) return;
      for (const problem of await server.observe(batch.entries))
        this.options.log.error({ problem }, 'The server refused an observation');
      this.spool.remove(batch.through);
      sent = batch.through;
    }
  }

  /** A run that someone attested as stopped while the host was away must not live on unseen. */
  private async resume(server: ServerCalls): Promise<void> {
    const runs = [...this.running.values()];
    const over = await server.resume(
      runs.map(({ conversation, execution }) => ({ conversation, execution })),
    );
    for (const { conversation, execution, cohortRef } of runs.filter((run) => over.includes(run.execution))) {
      const stop = `${execution}.disowned`;
      this.running.delete(execution);
      this.host.perform({ type: 'force-stop', id: stop, stop, conversation, execution, cohortRef });
    }
    this.server = server;
  }

  /** The last words of an erased run are refused by the server, and so leave the spool like any others. */
  private async wipeSpool(): Promise<void> {
    const { end } = this.spool;
    while (this.spool.holds(end)) await delay(FIRST_RETRY_MS, undefined, this.closing);
    this.spool.wipeRemoved();
  }

  private async answer(method: string, args: unknown[]): Promise<unknown> {
    const answer = await answerCall(HOLDER_CALLS, this.host, method, args);
    if (method === 'erase') await this.wipeSpool();
    const effect = method === 'perform' ? (args[0] as Effect) : undefined;
    if (effect?.type === 'start') this.running.set(effect.execution, effect);
    if (effect?.type === 'force-stop') this.running.delete(effect.execution);
    return answer;
  }
}
