import { BehaviorSubject, filter, firstValueFrom } from 'rxjs';
import { eachItem } from '../../libs/client/http/paging.js';
import { DecklogClient } from '../../libs/client/decklog-client.js';
import { WorkerApi } from '../../libs/client/http/worker-api.js';
import type { ClientOptions } from '../../libs/client/options.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import type { Claim, ResultStatus } from '../../libs/contracts/tasks/index.js';
import { Attempt, type Crew } from './attempt.js';
import type { Performer } from './work.js';

export type WorkerNews = { task: string; attempt: string } & (
  | { event: 'started'; title: string }
  | { event: 'finished'; status: ResultStatus; problem?: string }
  /** The server did not take the result. */
  | { event: 'dropped'; problem: string }
);

export interface WorkerOptions {
  server: ClientOptions;
  name: string;
  performer: Performer;
  /** How many tasks it works on at once. One that waits for a person does not count. */
  slots: number;
  tell(news: WorkerNews): void;
}

/** A stop ends each attempt at once, with a result that lets the task be retried. */
export class Worker {
  private readonly crew: Crew;
  private readonly attempts = new Map<Attempt, string>();
  private readonly changes = new BehaviorSubject(null);

  constructor(private readonly options: WorkerOptions) {
    const { server, name, performer } = options;
    this.crew = { name, performer, api: new WorkerApi(server), client: new DecklogClient(server) };
  }

  /** Waits for a free slot, and then for a task, which it begins. Tells whether there was one within the wait. */
  async takeTask(waitSeconds: number, stopping: AbortSignal): Promise<boolean> {
    const { api, name: worker, performer } = this.crew;
    await this.until(
      () => [...this.attempts.keys()].filter(({ waiting }) => !waiting.value).length < this.options.slots,
    );
    const claim = await api
      .claim({ worker, kind: performer.kind, waitSeconds }, stopping)
      .catch((error: unknown) => {
        if (stopping.aborted) return null;
        throw error;
      });
    if (claim) void this.attempt(claim, stopping);
    return claim !== null;
  }

  /** Resolves once it has no attempt. */
  idle(): Promise<unknown> {
    return this.until(() => this.attempts.size === 0);
  }

  /** Picks up what an earlier process of the same name held when it died, if the lease has not lapsed. */
  async resumeOwnTasks(stopping: AbortSignal): Promise<void> {
    const { api, client, name: worker, performer } = this.crew;
    const running = eachItem((cursor) => client.listTasks({ state: 'running', cursor }));
    for await (const { id, kind, fence, attempts } of running) {
      if (kind !== performer.kind || attempts.at(-1)?.worker !== worker || stopping.aborted) continue;
      if ([...this.attempts.values()].includes(id)) continue;
      const claim = await api.resume(id, { worker, fence }).catch((error: unknown) => {
        if (error instanceof DecklogError && error.code === 'conflict') return null;
        throw error;
      });
      if (claim) void this.attempt(claim, stopping);
    }
  }

  private until(holds: () => boolean): Promise<unknown> {
    return firstValueFrom(this.changes.pipe(filter(holds)));
  }

  private async attempt(claim: Claim, stopping: AbortSignal): Promise<void> {
    const about = { task: claim.task, attempt: claim.attempt };
    this.options.tell({ event: 'started', ...about, title: claim.spec.title });
    const attempt = new Attempt(this.crew, claim);
    this.attempts.set(attempt, claim.task);
    attempt.waiting.subscribe(() => this.changes.next(null));
    try {
      const { status, error } = await attempt.run(stopping);
      this.options.tell({ event: 'finished', ...about, status, problem: error?.message });
    } catch (error) {
      this.options.tell({ event: 'dropped', ...about, problem: (error as Error).message });
    } finally {
      this.attempts.delete(attempt);
      this.changes.next(null);
    }
  }
}
