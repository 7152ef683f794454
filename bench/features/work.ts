// Tasks, executions, and how people hear of them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { filter, firstValueFrom, lastValueFrom, toArray } from 'rxjs';
import { hasEnded } from '../../libs/contracts/tasks/task-words.js';
import { say, shell } from '../../test/support/scripted-model.js';
import { timed } from '../support/figures.js';
import { call } from '../support/http.js';
import type { Feature } from './feature.js';
import { logLine, type Site } from './site.js';
import { PLACE, WORKTREE } from './steps.js';

const task = ({ model, edit }: Site) => ({
  title: 'Edit',
  prompt: model.prompt(shell(edit()), say('{"status": "completed", "summary": "Edited.", "detail": "All."}')),
  seat: PLACE.seat,
  checks: ['true'],
});

export const WITH_WORK: Record<string, Feature> = {
  'A task, from submit to done': {
    command: (scene) => [
      'task',
      'submit',
      task(scene).prompt,
      '--seat',
      PLACE.seat,
      '--check',
      'true',
      '--wait',
    ],
    socket: async (scene) => {
      const changes = scene.client.subscribe('tasks', (await scene.client.submitTask(task(scene))).id);
      const { value } = await firstValueFrom(changes.pipe(filter(({ value }) => !!value && hasEnded(value))));
      assert.equal(value?.state, 'completed');
    },
    mcp: async (scene, call) => {
      const { id } = JSON.parse(await call('submit_task', task(scene)));
      assert.equal(JSON.parse(await call('follow_task', { id })).state, 'completed');
    },
    plain: ({ edit }) => `${WORKTREE} && ${edit()}`,
    startsAgent: true,
    press: (scene) => ({
      path: '/tasks',
      async first(visitor) {
        await visitor.press('New task');
        for (const [label, text] of Object.entries({
          Title: 'Edit',
          Prompt: task(scene).prompt,
          Checks: 'true',
        }))
          await visitor.labelled(label).fill(text);
        await visitor.page.getByRole('radio', { name: /^claude-code/ }).check();
      },
      button: 'Submit',
      shows: 'Show the diff',
    }),
  },
  'Submit a task': {
    command: () => ['task', 'submit', 'Waiting', '--kind', 'api'],
    http: ({ client }) => client.submitTask({ title: 'Waiting', prompt: 'Waiting', kind: 'api' }),
  },
  'List tasks': {
    command: () => ['task', 'list'],
    http: ({ client }) => client.listTasks(),
    socket: ({ client }) => firstValueFrom(client.subscribe('tasks')),
    mcp: (_, call) => call('list_tasks'),
    cockpit: () => ['/tasks', 'Waiting'],
  },
  'Report on recent tasks': { command: () => ['task', 'report'] },
  'Show a task': {
    given: ({ idleTask }) => idleTask(),
    command: ({ id }) => ['task', 'show', id],
    http: ({ client, id }) => client.getTask(id),
    cockpit: ({ id }) => [`/tasks/${id}`, 'Waiting'],
  },
  'Cancel a task': {
    given: ({ idleTask }) => idleTask(),
    command: ({ id }) => ['task', 'cancel', id],
    http: ({ client, id }) => client.cancelTask(id),
    mcp: ({ id }, call) => call('cancel_task', { id }),
  },
  'Retry a task': {
    given: async ({ client, idleTask }) => (await client.cancelTask(await idleTask())).id,
    command: ({ id }) => ['task', 'retry', id],
    http: ({ client, id }) => client.retryTask(id),
  },
  'Claim a task, as a worker': {
    given: ({ idleTask }) => idleTask(),
    http: async ({ client }) =>
      assert(await client.request('POST tasks/claim', { body: { worker: 'bench.api.one', kind: 'api' } })),
  },
  'List executions': {
    given: ({ failure }) => failure(),
    command: () => ['executions', 'list'],
    http: ({ client }) => client.listExecutions(),
    socket: ({ client }) => firstValueFrom(client.subscribe('executions')),
    mcp: (_, call) => call('list_executions'),
    cockpit: () => ['/executions', 'A broken build'],
  },
  'Show an execution': {
    given: ({ log }) => log,
    command: ({ id }) => ['executions', 'show', id],
    http: ({ client, id }) => client.getExecution(id),
  },
  'Read a log': {
    given: ({ log }) => log,
    command: ({ id }) => ['executions', 'logs', id],
    http: async ({ client, id }) => (await client.requestRaw('GET executions/log', { query: { id } })).text(),
    socket: ({ client, id }) => lastValueFrom(client.followExecution(id).pipe(toArray())),
    mcp: ({ id }, call) => call('read_execution', { id }),
    cockpit: ({ id, size }) => [`/executions/${id}`, logLine(size.lines)],
    isHeavy: true,
  },
  'List the inbox': {
    command: () => ['inbox'],
    http: ({ client }) => client.listAttention(),
    socket: ({ client }) => firstValueFrom(client.subscribe('attention')),
    cockpit: () => ['/inbox', 'A broken build'],
  },
  'Dismiss an item': {
    given: ({ failure }) => failure(),
    command: ({ id }) => ['inbox', 'dismiss', id],
    http: async ({ client }) => client.dismissAttention((await client.listAttention({ limit: 1 })).items[0]!),
  },
  'From a failure to its webhook': {
    http: async ({ onCall, outside }) => {
      const reporter = onCall.report({ capability: 'bench', title: 'A broken build' });
      await Promise.all([once(outside.deliveries, reporter.id), reporter.fail(new Error('It broke.'))]);
    },
    bare: ({ outside: { hook } }) =>
      timed(() => call('POST', hook, {}, JSON.stringify({ data: { subject: { id: 'bare' } } }))),
  },
  'List webhooks': { command: () => ['webhooks'], http: ({ client }) => client.listWebhooks() },
};
