import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ulid } from 'ulid';
import { DecklogClient, WorkerApi, type ClientOptions } from '../../libs/client/index.js';
import {
  hasEnded,
  RESULT_SCHEMA,
  type Claim,
  type Result,
  type Task,
  type WorkerKind,
} from '../../libs/contracts/tasks/index.js';
import { throughOutages, unlessMissing, type Load, type Rig } from './rig.js';

const POLL_MS = 100;
const WORKER = 'soak.worker.api';

/** A `cli` task goes to the server's own worker, with an agent and a check. The lanes compete for `api` tasks. */
export class TaskLoad implements Load {
  readonly name: string;
  readonly lanes: number;
  done = 0;
  private readonly client: DecklogClient;
  private readonly api: WorkerApi;
  /** Each task as it was last seen. */
  private readonly tasks = new Map<string, Task>();
  private readonly claims = new Set<string>();
  private readonly acceptedResults = new Map<string, string>();

  constructor(
    private readonly rig: Rig,
    submitter: ClientOptions,
    worker: ClientOptions,
    private readonly kind: WorkerKind,
  ) {
    this.name = `${kind} tasks`;
    this.lanes = kind === 'api' ? 3 : 1;
    this.client = new DecklogClient(submitter);
    this.api = new WorkerApi(worker);
  }

  async work(): Promise<void> {
    const { client, kind } = this;
    const title = randomUUID();
    const forAgent = kind === 'cli' && { seat: 'stand-in', checks: [`echo ${title} >> checks.log`] };
    const submission = { title, prompt: `work ${title}`, kind, maxAttempts: 10, ...forAgent };
    let task = await throughOutages(() => client.submitTask(submission, { idempotencyKey: title }));
    while (!hasEnded(task)) {
      await sleep(POLL_MS);
      if (kind === 'api') await this.claimAndFinish();
      task = await throughOutages(() => client.getTask(task.id));
    }
    this.tasks.set(task.id, task);
    if (task.state === 'completed') this.done += 1;
  }

  async audit(): Promise<string> {
    const { rig } = this;
    const [deliveries, toolRuns, checkRuns] = ['prompts.log', 'tools.log', 'checks.log'].map((file) =>
      rig.tally(file),
    );
    let attempts = 0;
    for (const [id, seen] of this.tasks) {
      const task = await this.client.getTask(id).catch(unlessMissing);
      const result = this.acceptedResults.get(id) ?? seen.result?.id;
      const isKept = task?.state === seen.state && task.result?.id === result;
      rig.require(
        'lost',
        isKept,
        `Task ${id} was ${seen.state}, with result ${result}. It is ${task?.state}, with ${task?.result?.id}.`,
      );
      attempts += seen.attempts.length;
      if (this.kind === 'api' || !task) continue;
      const runs = [deliveries!(task.prompt), toolRuns!(task.title), checkRuns!(task.title)];
      const agents = task.attempts.filter(({ conversation }) => conversation).length;
      const checks = await this.attemptsWithCheck(id);
      const story = `Task ${id} had ${agents} agents and ${checks} checks. Prompt, tool and check ran ${runs} times.`;
      rig.require('twice', Math.max(...runs) <= agents && runs[2]! <= checks, story);
      rig.require('lost', task.state !== 'completed' || Math.min(...runs) > 0, story);
    }
    await this.requireNoTwins();
    return `${this.tasks.size} tasks, of which ${this.done} completed, in ${attempts} attempts`;
  }

  private async claimAndFinish(): Promise<void> {
    const claim = await throughOutages(() => this.api.claim({ worker: WORKER, kind: 'api' }));
    if (!claim) return;
    const name = `Fence ${claim.fence} of task ${claim.task}`;
    this.rig.require('twice', !this.claims.has(name), `${name} was granted twice.`);
    this.rig.require('twice', !this.acceptedResults.has(claim.task), `${name} was granted after its result.`);
    this.claims.add(name);
    await this.finish(claim).catch((error) => {
      // The lease runs on while the server is down.
      if (error.code !== 'conflict') throw error;
    });
  }

  private async finish(claim: Claim): Promise<void> {
    const result = resultFor(claim);
    await throughOutages(() => this.api.heartbeat(claim));
    await throughOutages(() => this.api.sendResult(result));
    this.rig.require('twice', !this.acceptedResults.has(claim.task), `Task ${claim.task} took two results.`);
    this.acceptedResults.set(claim.task, result.id);
  }

  private async attemptsWithCheck(id: string): Promise<number> {
    const attempts = new Set<string>();
    for await (const { type, data } of this.rig.admin.readStream(`task-${id}`))
      if (type === 'check-ordered') attempts.add((data as { attempt: string }).attempt);
    return attempts.size;
  }

  private async requireNoTwins(): Promise<void> {
    let cursor: string | null = null;
    do {
      const page = await this.client.listTasks({ cursor });
      for (const { id, kind } of page.items)
        this.rig.require('twice', kind !== this.kind || this.tasks.has(id), `Task ${id} is a second copy.`);
      cursor = page.nextCursor;
    } while (cursor !== null);
  }
}

function resultFor({ task, fence, attempt, spec }: Claim): Result {
  const now = new Date().toISOString();
  return {
    ...{ schema: RESULT_SCHEMA, id: ulid(), worker: WORKER, kind: 'api', task, fence, attempt },
    status: 'completed',
    checks: spec.checks.map((command) => ({ command, exit: 0 })),
    model: { provider: 'soak', requested: 'none' },
    started: now,
    finished: now,
  };
}
