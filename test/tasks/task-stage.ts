import { spawn, type ChildProcess } from 'node:child_process';
import { resolve } from 'node:path';
import { WorkerApi } from '../../libs/client/index.js';
import type { StreamLine } from '../../libs/contracts/index.js';
import {
  hasEnded,
  type Claim,
  type Payload,
  type Submission,
  type Task,
} from '../../libs/contracts/tasks/index.js';
import { Stage, type Person } from '../support/stage.js';
import { until } from '../support/until.js';
import { resultFor, WORKER } from './results.js';

export interface Command {
  child: ChildProcess;
  output: { stdout: string; stderr: string };
  ended: Promise<{ code: number | null; stdout: string; stderr: string }>;
}

export class TaskStage extends Stage {
  private readonly commands: Command[] = [];
  private readonly claims: { api: WorkerApi; claim: Claim }[] = [];

  constructor(...options: ConstructorParameters<typeof Stage>) {
    super(...options);
    afterEach(async () => {
      for (const { child } of this.commands) child.kill('SIGKILL');
      await Promise.all(this.commands.splice(0).map(({ ended }) => ended));
    });
  }

  async service(): Promise<Person & { api: WorkerApi }> {
    const person = await this.person('service');
    return Object.assign(person, { api: new WorkerApi({ url: this.server.url, token: person.token }) });
  }

  submit(submission: Partial<Submission> = {}, submitter = this.admin): Promise<Task> {
    return submitter.submitTask({ title: 'A task', prompt: 'Do it.', ...submission });
  }

  /** Submits a task and claims it, which needs an empty queue and no other worker. */
  async claimed(
    api: WorkerApi,
    submission: Partial<Submission> = {},
    submitter = this.admin,
  ): Promise<Claim> {
    if (submission.kind !== 'api') await this.freeFolder();
    const { id, kind } = await this.submit(submission, submitter);
    const claim = await api.claim({ worker: WORKER, kind, waitSeconds: 30 });
    expect(claim?.task).toBe(id);
    this.claims.push({ api, claim: claim! });
    return claim!;
  }

  /** Ends what `claimed` began, since tasks take turns in a shared folder. */
  async freeFolder(): Promise<void> {
    for (const { api, claim } of this.claims.splice(0)) {
      const { state, fence, attempts } = await this.admin.cancelTask(claim.task);
      if (state === 'running')
        await api.sendResult(
          resultFor({ ...claim, fence, attempt: attempts.at(-1)!.id }, { status: 'cancelled' }),
        );
      await this.ended(claim.task);
    }
  }

  taskWhen(id: string, holds: (task: Task) => unknown): Promise<Task> {
    return until(async () => {
      const task = await this.admin.getTask(id);
      return !!holds(task) && task;
    }, `task ${id}: ${holds.toString()}`);
  }

  ended(id: string): Promise<Task> {
    return this.taskWhen(id, hasEnded);
  }

  async eventsOf(task: string): Promise<StreamLine[]> {
    const facts = [];
    for await (const line of this.admin.readStream(`task-${task}`)) facts.push(line);
    return facts;
  }

  /** The built command, which inherits nothing but `PATH`. One that is still running is killed after the test. */
  decklog(args: string[], env: Record<string, string> = {}, input = ''): Command {
    const { url, home, adminToken } = this.server;
    const child = spawn(process.execPath, [resolve('dist/apps/cli/main.js'), ...args], {
      env: { PATH: process.env.PATH, HOME: home, DECKLOG_URL: url, DECKLOG_TOKEN: adminToken, ...env },
    });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
    child.stdin.end(input);
    const ended: Command['ended'] = new Promise((done) =>
      child.once('close', (code) => done({ code, ...output })),
    );
    this.commands.push({ child, output, ended });
    return { child, output, ended };
  }
}

export function payload(fields: Partial<Record<keyof Payload, string>> = {}): string {
  return JSON.stringify({ status: 'completed', summary: 'Did it.', detail: 'All of it.', ...fields });
}

export { resultFor, WORKER } from './results.js';

export function refusal(code: string, words: string): object {
  return { code, message: expect.stringContaining(words) };
}
