// What people do with all that a server keeps.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { firstValueFrom, lastValueFrom, toArray } from 'rxjs';
import { longConversation } from '../../test/cockpit/talkative/long-conversation.js';
import type { Feature } from './feature.js';
import type { Scene } from './interfaces.js';
import { exportOf, logLine, writeHistory, type Site } from './site.js';

const PARSE = `node -e "for (const line of fs.readFileSync(0, 'utf8').trim().split('\\n')) JSON.parse(line)"`;
const FAR_FUTURE = '2999-01-01T00:00:00Z';

const long = ({ long }: Site) => long.id;
const person = ({ newPerson }: Site) => newPerson();
const newName = () => `person-${randomUUID().slice(0, 8)}`;
const copyOfStore = ({ server }: Site) => `cp -r ${server.data}/store copy && sync copy/*`;
const liftAll = async ({ client: { audit } }: Scene) => {
  for (const { id } of await audit.listWithholdings()) await audit.liftWithholding(id);
};

export const WITH_RECORDS: Record<string, Feature> = {
  'List tasks': {
    command: () => ['task', 'list'],
    http: ({ client }) => client.listTasks(),
    socket: ({ client }) => firstValueFrom(client.subscribe('tasks')),
    mcp: (_, call) => call('list_tasks'),
    cockpit: () => ['/tasks', 'Waiting'],
  },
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
  'List executions': {
    command: () => ['executions', 'list'],
    http: ({ client }) => client.listExecutions(),
    socket: ({ client }) => firstValueFrom(client.subscribe('executions')),
    mcp: (_, call) => call('list_executions'),
    cockpit: () => ['/executions', 'A broken build'],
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
  Search: {
    command: () => ['search', 'retry loop'],
    http: ({ client }) => client.search('retry loop'),
    mcp: (_, call) => call('search', { text: 'retry loop' }),
    cockpit: () => ['/search?q=retry+loop', 'before it is set'],
  },
  Usage: {
    command: () => ['usage'],
    http: ({ client }) => client.getUsageReport(),
    cockpit: () => ['/usage', 'claude'],
  },
  'List seats and hosts': {
    command: () => ['hosts', 'list'],
    http: ({ client }) => client.listHosts(),
    socket: ({ client }) => firstValueFrom(client.subscribe('hosts')),
    mcp: (_, call) => call('list_places'),
    cockpit: () => ['/hosts', 'talkative'],
  },
  'List agents': {
    command: () => ['agents', 'list'],
    http: ({ client }) => client.listAgents(),
    cockpit: () => ['/agents', 'talkative'],
  },
  'List people': {
    command: () => ['people'],
    http: ({ client }) => client.listActors(),
    cockpit: () => ['/people', 'person-'],
  },
  'Invite a person': {
    command: () => ['invite', newName()],
    http: ({ client }) => client.invite({ id: newName() }),
  },
  'Share a conversation': {
    given: person,
    command: ({ id, long }) => ['share', long.id, id],
    http: ({ client, id, long }) =>
      client.createGrant(long.id, { actor: id, capabilities: ['observe'], expiresAt: FAR_FUTURE }),
  },
  'Remove a person': {
    given: person,
    command: ({ id }) => ['people', 'remove', id, '--yes'],
    http: ({ client, id }) => client.removeActor(id),
  },
  'Read the audit log': {
    command: () => ['audit', 'log'],
    http: ({ client }) => client.audit.listEntries(),
    cockpit: () => ['/audit', 'admin'],
  },
  'Replay a conversation': {
    given: long,
    command: ({ id }) => ['audit', 'replay', id],
    http: ({ client, id }) => client.audit.replay(id),
    cockpit: ({ id }) => [`/audit/replay/conversation-${id}`, 'End of round'],
    plain: ({ exportFile }) => `${PARSE} < ${exportFile}`,
    isHeavy: true,
  },
  'Export it': {
    command: ({ long }) => ['audit', 'export', long.id],
    http: ({ client, long }) => exportOf(client, long.id),
    isHeavy: true,
  },
  'Verify the export': {
    given: ({ exportFile }) => exportFile,
    command: ({ id }) => ['audit', 'verify', id],
    plain: ({ id }) => `sha256sum ${id} && ${PARSE} < ${id}`,
  },
  'Verify the log': {
    command: () => ['audit', 'verify'],
    plain: ({ server }) => `sha256sum ${server.data}/store/*.db`,
    isHeavy: true,
  },
  'Back up': { command: ({ fresh }) => ['backup', fresh()], plain: copyOfStore, isHeavy: true },
  'Import a history': {
    given: ({ fresh, size }) => {
      const file = `${fresh()}.jsonl`;
      writeHistory('claude-code', file, size.bytes);
      return file;
    },
    command: ({ id }) => ['import', id],
    plain: ({ id }) => `${PARSE} < ${id} && cp ${id} copy && sync copy`,
    isHeavy: true,
  },
  'Withhold a secret': {
    command: () => ({ args: ['withhold'], stdin: randomUUID() }),
    http: ({ client }) => client.audit.withhold(randomUUID()),
    after: liftAll,
    plain: ({ server }) => `grep -c ${randomUUID()} ${server.data}/store/read-models.db || true`,
    isHeavy: true,
  },
  'Erase a short conversation': {
    given: async ({ client }) => {
      const { id } = await longConversation(client, 1);
      await client.updateConversation(id, { archived: true });
      return id;
    },
    command: ({ id }) => ['erase', id, '--yes'],
    after: async ({ client, id }) => assert.equal((await client.audit.getErasure(id)).state, 'erased'),
    plain: copyOfStore,
    isHeavy: true,
  },
};
