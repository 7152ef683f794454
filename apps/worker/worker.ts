import { eachItem } from '../../libs/client/http/paging.js';
import { DecklogClient, DecklogError, WorkerApi, type ClientOptions } from '../../libs/client/index.js';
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
  tell(news: WorkerNews): void;
}

/** Works on one task at a time. A stop ends the attempt at once, with a result that lets the task be retried. */
export class Worker {
  private readonly crew: Crew;

  constructor(private readonly options: WorkerOptions) {
    const { server, name, performer } = options;
    this.crew = { name, performer, api: new WorkerApi(server), client: new DecklogClient(server) };
  }

  /** Tells whether there was a task within the wait. */
  async workOnce(waitSeconds: number, stopping: AbortSignal): Promise<boolean> {
    const { api, name: worker, performer } = this.crew;
    const claim = await api
      .claim({ worker, kind: performer.kind, waitSeconds }, stopping)
      .catch((error: unknown) => {
        if (stopping.aborted) return null;
        throw error;
      });
    if (claim) await this.attempt(claim, stopping);
    return claim !== null;
  }

  /** Picks up what an earlier process of the same name held when it died, if the lease has not lapsed. */
  async resumeOwnTasks(stopping: AbortSignal): Promise<void> {
    const { api, client, name: worker, performer } = this.crew;
    const running = eachItem((cursor) => client.listTasks({ state: 'running', cursor }));
    for await (const { id, kind, fence, attempts } of running) {
      if (kind !== performer.kind || attempts.at(-1)?.worker !== worker || stopping.aborted) continue;
      const claim = await api.resume(id, { worker, fence }).catch((error: unknown) => {
        if (error instanceof DecklogError && error.code === 'conflict') return null;
        throw error;
      });
      if (claim) await this.attempt(claim, stopping);
    }
  }

  private async attempt(claim: Claim, stopping: AbortSignal): Promise<void> {
    const about = { task: claim.task, attempt: claim.attempt };
    this.options.tell({ event: 'started', ...about, title: claim.spec.title });
    try {
      const { status, error } = await new Attempt(this.crew, claim).run(stopping);
      this.options.tell({ event: 'finished', ...about, status, problem: error?.message });
    } catch (error) {
      if (!(error instanceof DecklogError)) throw error;
      this.options.tell({ event: 'dropped', ...about, problem: error.message });
    }
  }
}
