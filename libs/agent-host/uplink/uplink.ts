import { EventEmitter, once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import {
  DecklogError,
  type Attachment,
  type Effect,
  type ErrorCode,
  type Host,
  type HostServer,
  type NumberedObservation,
} from '../../contracts/index.js';
import { answerCall, callerOf } from '../../contracts/link/call-table.js';
import { HOLDER_CALLS } from '../../contracts/link/host-calls.js';
import { HOST_LINK_VERSION, SERVER_CALLS, type ServerCalls } from '../../contracts/link/server-calls.js';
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
  private readonly running = new Map<string, Extract<Effect, { type: 'start' }>>();
  private socket: CallSocket | undefined;
  /** Set while a server has the backlog and gives effects. */
  private server: ServerCalls | undefined;
  private failures = 0;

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
    while (true) {
      const base64 = await this.server?.readAttachment(blob).catch((error: unknown) => {
        if (!(error instanceof DecklogError) || error.code !== 'unavailable') throw error;
      });
      if (typeof base64 === 'string') {
        yield Buffer.from(base64, 'base64');
        return;
      }
      await delay(FIRST_RETRY_MS, undefined, this.closing);
    }
  }

  /** Keeps the host joined to one of the servers until `close`. Rejects if it is refused for good. */
  async stayJoined(): Promise<void> {
    const { urls, log } = this.options;
    const { signal } = this.closing;
    for (let attempt = 0; !signal.aborted; attempt += 1) {
      const url = urls[attempt % urls.length] as string;
      await this.serve(url).catch((error: unknown) => {
        if (error instanceof DecklogError && FINAL.includes(error.code)) throw error;
        const level = this.failures <= urls.length && !signal.aborted ? 'warn' : 'debug';
        log[level]({ url, problem: (error as Error).message }, 'The host has no server, and keeps trying');
      });
      const rounds = Math.floor(this.failures++ / urls.length);
      const pauseMs = Math.min(FIRST_RETRY_MS * 2 ** rounds, MAX_RETRY_MS) * (0.5 + Math.random() / 2);
      await delay(pauseMs, undefined, { signal }).catch(() => undefined);
    }
  }

  /** With a server at hand the stops are logged with their proofs. Without one, the next start does that. */
  async close(): Promise<void> {
    if (this.server)
      await Promise.race([this.leave(this.server), delay(LEAVE_PATIENCE_MS, undefined, { ref: false })]);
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

  private async serve(url: string): Promise<void> {
    const { token, name, log } = this.options;
    const { id, incarnation } = this.host;
    const introduction = { id, incarnation, name, inventory: await this.host.inventory() };
    this.closing.signal.throwIfAborted();
    const socket = await dial(
      url,
      token,
      this.closing.signal,
      (opened, connection) =>
        new CallSocket(opened, connection, (method, args) => this.answer(method, args), log),
    );
    this.socket = socket;
    const lost = new AbortController();
    void socket.closed.then(() => lost.abort(new LinkLost()));
    try {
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
    } finally {
      this.server = undefined;
      socket.close();
    }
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
    this.failures = 0;
  }

  private async answer(method: string, args: unknown[]): Promise<unknown> {
    const answer = await answerCall(HOLDER_CALLS, this.host, method, args);
    if (method === 'perform') this.note(args[0] as Effect);
    return answer;
  }

  private note(effect: Effect): void {
    if (effect.type === 'start') this.running.set(effect.execution, effect);
    if (effect.type === 'force-stop') this.running.delete(effect.execution);
  }
}
