import { Command } from 'commander';
import type { CatalogueItem } from '../../../libs/client/index.js';
import { isImported } from '../../../libs/contracts/read-only.js';
import { connect, listConversations, shortId } from '../conversation/open-conversation.js';
import { ago, remark } from '../conversation/wording.js';
import { JSON_FLAG, print, table } from '../output.js';

const STATES: Record<CatalogueItem['availability'], string> = {
  available: 'running',
  offline: 'stopped',
  error: 'failed',
  unverified: 'unverified',
  denied: 'denied',
};

export function lsCommand(): Command {
  return new Command('ls')
    .description('list your conversations, newest first')
    .option('--archived', 'list the archived ones instead')
    .option(...JSON_FLAG)
    .action(list);
}

async function list({ archived = false, json }: { archived?: boolean; json?: boolean }): Promise<void> {
  const items = await listConversations(await connect(), archived);
  if (json || items.length > 0) print({ json }, items, describe);
  else remark(archived ? 'Nothing is archived.' : 'You have no conversations. Start one with: decklog new');
}

function describe(items: CatalogueItem[]): string {
  return table(items, {
    ID: ({ conversation }) => shortId(conversation),
    STATE: (item) => (isImported(item) ? 'imported' : STATES[item.availability]),
    SEAT: ({ scope }) => scope.seat,
    WORKSPACE: (item) => (isImported(item) ? null : item.scope.workspace),
    ACTIVE: ({ lastActivityAt }) => lastActivityAt && ago(lastActivityAt),
    TITLE: ({ title }) => title,
  });
}
