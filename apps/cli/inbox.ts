import type { Command } from 'commander';
import { allItems } from '../../libs/client/http/paging.js';
import type { AttentionItem } from '../../libs/client/index.js';
import { whyItWaits } from '../../libs/contracts/attention-words.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { MAX_PAGE_ITEMS } from '../../libs/contracts/page-size.js';
import { connect, connectLive } from './connection.js';
import { onlyMatch } from './ids.js';
import { EXIT } from './terminal/exit-codes.js';
import { jsonCommand, wholeNumber } from './terminal/flags.js';
import {
  ago,
  counted,
  LIMIT_FLAG,
  print,
  printFirst,
  printList,
  shortId,
  table,
  type Columns,
  type ListFlags,
  type OutputFlags,
} from './terminal/output.js';

const COLUMNS: Columns<AttentionItem> = {
  // Each is the id that the subject's own commands take.
  ID: ({ subject }) => (subject.type === 'conversation' ? shortId(subject.id) : subject.id),
  TYPE: ({ subject }) => subject.type,
  STATUS: ({ status }) => status.label,
  WHEN: ({ at }) => ago(at),
  TITLE: 'title',
  REASON: whyItWaits,
};

export function addInboxCommands(program: Command): void {
  const inbox = program.command('inbox').description('see what waits for you');
  jsonCommand(inbox, 'list', 'list approvals, and runs that finished, failed or are uncertain', {
    isDefault: true,
  })
    .option('--follow', 'keep running, and print each item as it comes')
    .option(...LIMIT_FLAG, wholeNumber(1))
    .action(list);
  jsonCommand(inbox, 'dismiss', 'clear an item, on all your devices')
    .argument('[id]', 'the id that the list shows, or a unique start of it')
    .option('--all', 'clear every item')
    .action(dismiss);
  jsonCommand(program, 'webhooks', "show how each webhook's deliveries stand, as an admin").action(webhooks);
}

async function list(flags: ListFlags & { follow?: boolean }): Promise<void> {
  const client = await connect();
  const load = (most: number): Promise<AttentionItem[]> =>
    allItems((cursor, left) => client.listAttention({ cursor, limit: Math.min(left, MAX_PAGE_ITEMS) }), most);
  if (!flags.follow) return printFirst(flags, load, 'Nothing waits for you.', COLUMNS);
  // A subscription would wait in silence for a server that is not there.
  await load(1);
  await follow(flags);
}

async function follow(flags: OutputFlags): Promise<void> {
  const printed = new Map<string, number>();
  await (await connectLive()).subscribe('attention').forEach(({ id, value }) => {
    if (!value) printed.delete(id);
    else if (printed.get(id) !== value.revision) {
      printed.set(id, value.revision);
      print(flags, value, (item) => table([item], COLUMNS).replace(/^.*\n/, ''));
    }
  });
}

async function dismiss(name: string | undefined, flags: OutputFlags & { all?: boolean }): Promise<void> {
  if (Boolean(name) === Boolean(flags.all))
    throw new DecklogError('invalid_input', 'Name one item, or give --all.', 'See "decklog inbox".');
  const client = await connect();
  const all = await allItems((cursor) => client.listAttention({ cursor }));
  const cleared: AttentionItem[] = [];
  for (const item of name ? [itemNamed(name, all)] : all)
    if (await client.dismissAttention(item)) cleared.push(item);
  print(flags, cleared, ({ length }) => `Dismissed ${counted(length, 'item')}.`);
}

function itemNamed(name: string, items: AttentionItem[]): AttentionItem {
  const matches = items.filter(({ id, subject }) => id === name || subject.id.startsWith(name));
  return onlyMatch(matches, ({ id }) => id, `Nothing in your inbox is named "${name}".`, 'inbox');
}

async function webhooks(flags: OutputFlags): Promise<void> {
  const items = await (await connect()).listWebhooks();
  printList(flags, items, 'decklog.yaml names no webhooks.', {
    NAME: 'id',
    TO: 'origin',
    WAITING: 'waiting',
    DELIVERED: ({ deliveredAt }) => deliveredAt && ago(deliveredAt),
    'GIVEN UP': ({ givenUp }) => givenUp && `${givenUp.messages}, last ${ago(givenUp.at)}`,
    PROBLEM: 'problem',
  });
  if (items.some(({ problem }) => problem !== null)) process.exitCode = EXIT.failed;
}
