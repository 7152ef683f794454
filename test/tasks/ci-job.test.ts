import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import { hold, say } from '../support/scripted-model.js';
import { NightStage } from './night-stage.js';

const stage = new NightStage();
const workflow = parse(/```yaml\n([^]*?)```/.exec(readFileSync('docs/tasks.md', 'utf8'))![1]!);
const steps: { name?: string; run?: string }[] = workflow.jobs.task.steps;
let env: Record<string, string>;

beforeAll(async () => {
  const { home, url } = stage.server;
  stage.repository.commit({ 'package.json': '{"scripts": {"test": "ls fixed"}}' });
  const made = await stage.decklog(['tokens', 'create', 'ci', '--scope', 'tasks', '--expires', '30d'], {
    DECKLOG_TOKEN: stage.submitter.token,
  }).ended;
  mkdirSync(join(home, 'bin'));
  writeFileSync(
    join(home, 'bin/decklog'),
    `#!/bin/sh\nexec ${process.execPath} ${resolve('dist/apps/cli/main.js')} "$@"`,
    { mode: 0o755 },
  );
  env = {
    PATH: `${home}/bin:${process.env.PATH}`,
    HOME: home,
    DECKLOG_URL: url,
    DECKLOG_TOKEN: made.stdout.trim(),
    BRANCH: 'main',
  };
});

/** As the runner does it. */
function runStep(RUN: string, PROMPT: string) {
  const script = steps.find(({ name }) => name === 'Run the task')!.run!;
  return spawn('bash', ['-e', '-c', script], {
    cwd: env.HOME,
    env: { ...env, RUN, PROMPT },
    stdio: 'ignore',
  });
}

it("lands a fix with the guide's job, and a token that can only submit and read", async () => {
  expect(await once(runStep('1', stage.doing('touch fixed')), 'exit')).toEqual([0, null]);
  expect(stage.repository.git('ls-files')).toContain('fixed');
});

it('cancels its task when the job is cancelled', async () => {
  const midway = hold();
  const job = runStep('2', stage.model.prompt(say('So', midway)));
  await midway.reached;
  job.kill('SIGINT');
  expect(await once(job, 'exit')).toEqual([130, null]);
  const { items } = await stage.admin.listTasks();
  expect((await stage.ended(items[0]!.id)).state).toBe('cancelled');
  midway.release();
});
