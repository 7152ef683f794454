// What people do with a server, and with all that it keeps.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { copyFileSync } from 'node:fs';
import { firstValueFrom } from 'rxjs';
import { longConversation } from '../../test/cockpit/talkative/long-conversation.js';
import { MAIN } from '../../test/terminal/command-line.js';
import { copyWithBareClient } from '../rivals/bare-client-log.js';
import { timed } from '../support/figures.js';
import type { Feature, Scene } from './feature.js';
import { exportOf, writeHistory, type Site } from './site.js';
import { long, PARSE, PLACE, stop } from './steps.js';

const copyOfStore = ({ server }: Site) => `cp -r ${server.data}/store copy && sync copy/*`;
const liftAll = async ({ client: { audit } }: Scene) => {
  for (const { id } of await audit.listWithholdings()) await audit.liftWithholding(id);
};

function history({ fresh, size }: Site): string {
  const file = `${fresh()}.jsonl`;
  writeHistory('claude-code', file, size.bytes);
  return file;
}

/** Of the log in the folder `id`. Opening that would change it, and a backup must stay as it is. */
async function bareCopy({ id, fresh, eventStoreUrl }: Scene): Promise<number> {
  if (!eventStoreUrl) return 0;
  const log = fresh();
  copyFileSync(`${id}/store/log.db`, log);
  return timed(() => copyWithBareClient(log, eventStoreUrl));
}

export const WITH_RECORDS: Record<string, Feature> = {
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
  'Reload the settings': { command: () => ['reload'], http: ({ client }) => client.reload() },
  'Drain a host': {
    given: async ({ client }) => (await client.listHosts())[0]!.id,
    command: ({ id }) => ['drain', id],
    http: ({ client, id }) => client.drainHost(id),
    after: ({ client, id }) => client.cancelDrain(id),
  },
  'Check the set-up': { command: () => ['doctor'] },
  'Read the metrics': { http: (_, get) => get('/metrics') },
  'Read the audit log': {
    command: () => ['audit', 'log'],
    http: ({ client }) => client.audit.listEntries(),
    cockpit: () => ['/audit', 'admin'],
  },
  'Download it as CSV': {
    command: () => ['audit', 'log', '--csv'],
    http: ({ client }) => client.requestRaw('GET audit/log.csv', {}),
    isHeavy: true,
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
  Restore: {
    given: ({ backedUp }) => backedUp(),
    command: ({ id, fresh, newStore }) => ({
      args: ['restore', id],
      env: { DECKLOG_DATA: fresh(), DECKLOG_EVENTSTORE_URL: newStore() },
    }),
    plain: ({ id }) => `find ${id} -type f -exec sha256sum {} + && cp -r ${id} copy && sync copy/*`,
    bare: bareCopy,
  },
  'Migrate to EventStoreDB': {
    needs: ({ eventStoreUrl }) => !eventStoreUrl && '--event-store-url',
    given: async ({ backedUp, fresh, node }) => {
      const data = fresh();
      await node([MAIN, 'restore', await backedUp()], {
        DECKLOG_DATA: data,
        DECKLOG_EVENTSTORE_URL: undefined,
      });
      return data;
    },
    command: ({ id, newStore }) => ({
      args: ['migrate'],
      env: { DECKLOG_DATA: id, DECKLOG_EVENTSTORE_URL: newStore() },
    }),
    bare: bareCopy,
  },
  'Import a history': {
    given: history,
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
  'Continue an import': {
    given: async (site) =>
      JSON.parse(await site.node([MAIN, 'import', history(site), '--json']))[0].conversation,
    command: ({ id }) => ['continue', id],
    http: ({ client, id }) => client.imports.continue(id, PLACE),
    after: stop,
    plain: ({ file }) => `cp ${file} copy && sync copy`,
    startsAgent: true,
  },
};
