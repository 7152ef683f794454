// What people do with a conversation, without making its agent work.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { firstValueFrom } from 'rxjs';
import { readTranscript } from '../../libs/client/index.js';
import { CAPABILITIES } from '../../libs/contracts/index.js';
import { longConversation } from '../../test/cockpit/talkative/long-conversation.js';
import type { Feature } from './feature.js';
import { sourceText, type Site } from './site.js';
import { changed, controlled, FAR_FUTURE, idle, long } from './steps.js';
import { ON_CALL } from './outside.js';

const fileOf = ({ file }: Site) => ({ filename: 'a.txt', mimeType: 'text/plain', bytes: readFileSync(file) });
const mine = (site: Site) => controlled(site, site.changed);

export const WITH_CONVERSATIONS: Record<string, Feature> = {
  'List conversations': {
    command: () => ['ls'],
    http: ({ client }) => client.listConversations(),
    socket: ({ client }) => firstValueFrom(client.subscribe('catalogue')),
    mcp: (_, call) => call('list_conversations'),
    cockpit: () => ['', 'talkative'],
  },
  'Complete an id in the shell': { command: () => ['complete', '--', 'show', ''] },
  'Open a conversation': {
    given: long,
    http: ({ client, id }) => client.getPage(id),
    socket: ({ client, id }) => client.attach(id),
    mcp: ({ id }, call) => call('read_conversation', { id }),
    cockpit: ({ id, long }) => [`/conversations/${id}`, long.lastWords],
    terminal: ({ long }) => ({ shows: long.lastWords }),
  },
  'Read all of it': {
    given: long,
    command: ({ id }) => ['show', id],
    http: ({ client, id }) => readTranscript(client, id),
  },
  'Follow it as server-sent events, to the first': {
    given: long,
    http: async ({ server: { url, adminToken }, id }) => {
      const headers = { authorization: `Bearer ${adminToken}` };
      const { ok, body } = await fetch(`${url}/api/v1/conversations/${id}/events`, { headers });
      for await (const _ of body!) return assert(ok);
    },
  },
  'Get its status': { given: long, http: ({ client, id }) => client.getStatus(id) },
  'Get its last answer': {
    given: long,
    command: ({ id }) => ['wait', id],
    http: idle,
    mcp: ({ id }, call) => call('wait_for_turn', { id }),
  },
  'Rename it': {
    given: long,
    command: ({ id }) => ['rename', id, `At ${performance.now()}`],
    http: ({ client, id }) => client.updateConversation(id, { title: `At ${performance.now()}` }),
    press: ({ id }, title = `At ${performance.now()}`) => ({
      path: `/conversations/${id}`,
      first: (visitor) => visitor.choose('More', 'Rename').then(() => visitor.labelled('Title').fill(title)),
      button: 'Save',
      shows: title,
    }),
  },
  'Set its budget': {
    given: long,
    command: ({ id }) => ['budget', id, '1000'],
    http: ({ client, id }) => client.setBudget(id, 2000),
  },
  'Take control from another': {
    given: async ({ client, onCall, long: { id } }) => {
      const capabilities = [...CAPABILITIES];
      await client.createGrant(id, { actor: ON_CALL, capabilities, expiresAt: FAR_FUTURE });
      return controlled({ client: onCall }, id);
    },
    socket: (scene) => controlled(scene, scene.id),
    press: ({ id }) => ({ path: `/conversations/${id}`, button: 'Take over' }),
  },
  'Switch the policy': {
    given: mine,
    command: ({ id }) => ['policy', id, 'ask'],
    http: ({ client, id }) => client.switchPolicy(id, 'ask'),
    after: ({ client, id }) => client.switchPolicy(id, 'sandboxed'),
  },
  'Switch plan mode': {
    given: mine,
    command: ({ id }) => ['plan', id],
    http: ({ client, id }) => client.switchPlanning(id, true),
    after: ({ client, id }) => client.switchPlanning(id, false),
  },
  "Switch the model's thinking": {
    given: mine,
    command: ({ id }) => ['model', id, '--thinking', 'high'],
    http: ({ client, id }) => client.switchModel(id, { thinking: 'high' }),
    after: ({ client, id }) => client.switchModel(id, { thinking: 'low' }),
  },
  "List the agent's commands": {
    given: changed,
    command: ({ id }) => ['commands', id],
    http: ({ client, id }) => client.listCommands(id),
  },
  'Save a draft': {
    given: long,
    session: async (session, { size }) => session.createDraft(sourceText(size.bytes / 100)),
  },
  'Upload a file': {
    given: long,
    session: (session, scene) => session.upload(fileOf(scene)),
    plain: ({ file }) => `sha256sum ${file} && cp ${file} copy && sync copy`,
    isHeavy: true,
  },
  'Download it': {
    given: async (site) => {
      const session = await site.client.attach(site.changed);
      await session.takeOver();
      return (await session.upload(fileOf(site)).finally(() => session.close())).id;
    },
    http: ({ client, changed, id }) => client.getAttachment(changed, id),
  },
  'Complete a path': {
    given: changed,
    http: ({ client, id }) => client.findFiles(id, '1'),
    plain: () => 'git ls-files',
  },
  'Archive it, with its stop': {
    given: async ({ client }) => (await longConversation(client, 0)).id,
    command: ({ id }) => ['archive', id, '--yes'],
    http: ({ client, id }) => client.updateConversation(id, { archived: true }),
  },
};
