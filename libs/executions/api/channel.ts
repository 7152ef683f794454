import { setImmediate as nextTurn } from 'node:timers/promises';
import type { WebSocket } from 'ws';
import type { Outlet } from '../../api/index.js';
import {
  CLOSE_CODES,
  EXECUTION_PROTOCOL,
  MAX_REPORT_EVENTS,
  MAX_VALUE_BYTES,
  withheldIfLarge,
  type Actor,
  type ExecutionEvent,
  type StreamControl,
} from '../../contracts/index.js';
import { Executions, type ExecutionChange } from '../projections/executions.js';
import { linksOf } from '../projections/view.js';

export const HEARTBEAT_SECONDS = 20;
/** How many executions a socket that follows all of them may be behind on. */
export const MAX_BEHIND_EXECUTIONS = 512;
/** The rest of a frame is kept for the fields around an input or output. */
const MAX_FRAMED_VALUE_BYTES = MAX_VALUE_BYTES - 20 * 1024;

/**
 * One socket of `/events`. It holds a cursor for each execution and never a queue of events: it reads a page,
 * waits until the reader has taken it, and reads on. So a slow reader costs one page, and misses nothing.
 */
export class Channel {
  private readonly followsAll: boolean;
  private readonly behind: Set<string>;
  private readonly heartbeat: NodeJS.Timeout;
  private dropped = 0;
  private isPumping = false;

  constructor(
    private readonly socket: WebSocket,
    readonly viewer: Actor,
    private readonly cursors: Map<string, number>,
    private readonly executions: Executions,
    private readonly outlet: Outlet,
    private readonly onFault: (error: unknown) => void,
  ) {
    this.followsAll = cursors.size === 0;
    this.behind = new Set(cursors.keys());
    this.heartbeat = setInterval(() => {
      if (!this.isPumping)
        void this.send({ type: 'stream.heartbeat', data: { at: new Date().toISOString() } });
    }, HEARTBEAT_SECONDS * 1000);
    const subscription = executions.changes.subscribe((change) => this.notice(change));
    socket.once('close', () => {
      subscription.unsubscribe();
      clearInterval(this.heartbeat);
    });
    void this.send(this.ready());
    void this.pump();
  }

  close(reason: string): void {
    void this.send({ type: 'stream.closing', data: { reason } });
    this.socket.close(CLOSE_CODES.serverStopping);
  }

  private ready(): StreamControl {
    const waiting = [...this.cursors].map(([id, after]) => Math.max(0, this.lastSequenceOf(id) - after));
    return {
      type: 'stream.ready',
      data: {
        protocol_version: EXECUTION_PROTOCOL,
        ...(this.followsAll
          ? { scope: 'all' }
          : { scope: 'executions', executions: [...this.cursors.keys()] }),
        replayed: waiting.reduce((sum, count) => sum + count, 0),
        truncated: false,
        heartbeat_seconds: HEARTBEAT_SECONDS,
      },
    };
  }

  private notice({ id, after, lastSequence }: ExecutionChange): void {
    if (!this.cursors.has(id)) {
      if (!this.followsAll || this.lastSequenceOf(id) === 0) return;
      if (this.cursors.size >= MAX_BEHIND_EXECUTIONS) {
        this.dropped += lastSequence - after;
        return;
      }
      this.cursors.set(id, after);
    }
    this.behind.add(id);
    if (!this.isPumping) void this.pump();
  }

  private async pump(): Promise<void> {
    this.isPumping = true;
    try {
      // A set gives what is added while it is walked, so executions take turns, a page each.
      for (const id of this.behind) {
        await nextTurn();
        if (this.socket.readyState !== this.socket.OPEN) break;
        this.behind.delete(id);
        await this.sendPage(id);
      }
    } catch (error) {
      this.onFault(error);
      this.socket.close(CLOSE_CODES.fault);
    }
    this.isPumping = false;
  }

  private async sendPage(id: string): Promise<void> {
    const after = this.cursors.get(id) ?? 0;
    const events =
      this.lastSequenceOf(id) > after ? this.executions.history.read(id, after, MAX_REPORT_EVENTS) : [];
    if (events.length > 0) {
      this.cursors.set(id, after + events.length);
      this.behind.add(id);
    } else if (this.followsAll) this.cursors.delete(id);

    const { dropped } = this;
    this.dropped = 0;
    if (dropped > 0) await this.send({ type: 'stream.lagged', data: { dropped } });
    for (const event of events) await this.sendJson(fitted(event));
  }

  /** Zero for one that the viewer may not see, just as for one that does not exist yet. */
  private lastSequenceOf(id: string): number {
    return this.executions.listings.findFor(this.viewer, id)?.lastSequence ?? 0;
  }

  private send(frame: StreamControl): Promise<void> {
    return this.sendJson(JSON.stringify(frame));
  }

  private sendJson(frame: string): Promise<void> {
    if (this.socket.readyState !== this.socket.OPEN) return Promise.resolve();
    this.heartbeat.refresh();
    return this.outlet.sendText(frame);
  }
}

function fitted(json: string): string {
  if (Buffer.byteLength(json) <= MAX_FRAMED_VALUE_BYTES) return json;
  const event = JSON.parse(json) as ExecutionEvent;
  const fit = (value: unknown): unknown =>
    withheldIfLarge(value, { self: linksOf(event.execution_id).self }, MAX_FRAMED_VALUE_BYTES);
  if (event.type === 'execution.created') event.data.input = fit(event.data.input);
  if (event.type === 'execution.completed') event.data.output = fit(event.data.output);
  return JSON.stringify(event);
}
