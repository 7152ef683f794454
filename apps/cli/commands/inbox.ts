import { Command } from 'commander';
import type { AttentionItem, DecklogClient } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect, shortId } from '../conversation/open-conversation.js';
import { ago, remark } from '../conversation/wording.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

export function inboxCommand(): Command {
  const inbox = new Command('inbox').description('see what waits for you');
  inbox
    .command('list', { isDefault: true })
    .description('list approvals, and runs that finished, failed or are uncertain')
    .option('--follow', 'keep running, and print each item as it comes')
    .action(list);
  inbox
    .command('dismiss')
    .description('clear an item, on all your devices')
    .argument('[id]', 'the id that the list shows, or a unique start of it')
    .option('--all', 'clear every item')
    .action(dismiss);
  for (const command of inbox.commands) command.option(...JSON_FLAG);
  return inbox;
}

async function list(flags: OutputFlags & { follow?: boolean }): Promise<void> {
  const client = await connect();
  // Also before following: a subscription would wait in silence for a server that is not there.
  const items = await everyItem(client);
  if (flags.follow) await follow(client, flags);
  else if (flags.json || items.length > 0) print(flags, items, describe);
  else remark('Nothing waits for you.');
}

async function follow(client: DecklogClient, flags: OutputFlags): Promise<void> {
  const printed = new Map<string, number>();
  await client.subscribe('attention').forEach(({ id, value }) => {
    if (!value) printed.delete(id);
    else if (printed.get(id) !== value.revision) {
      printed.set(id, value.revision);
      print(flags, value, (item) => describe([item]).replace(/^.*\n/, ''));
    }
  });
}

async function dismiss(name: string | undefined, flags: OutputFlags & { all?: boolean }): Promise<void> {
  if (Boolean(name) === Boolean(flags.all))
    throw new DecklogError('invalid_input', 'Name one item, or give --all.', 'See "decklog inbox".');
  const client = await connect();
  const all = await everyItem(client);
  const cleared: AttentionItem[] = [];
  for (const item of name ? [itemNamed(name, all)] : all)
    if (await client.dismissAttention(item)) cleared.push(item);
  print(flags, cleared, ({ length }) => `Dismissed ${length} ${length === 1 ? 'item' : 'items'}.`);
}

function itemNamed(name: string, items: AttentionItem[]): AttentionItem {
  const [item, ...others] = items.filter(({ id, subject }) => id === name || subject.id.startsWith(name));
  if (!item)
    throw new DecklogError('not_found', `Nothing in your inbox is named "${name}".`, 'See "decklog inbox".');
  if (others.length === 0) return item;
  throw new DecklogError('invalid_input', `Several ids start with "${name}".`, 'Give more of it.');
}

async function everyItem(client: DecklogClient): Promise<AttentionItem[]> {
  const items: AttentionItem[] = [];
  let cursor: string | null = null;
  do {
    const page = await client.listAttention({ cursor });
    items.push(...page.items);
    cursor = page.nextCursor;
  } while (cursor !== null);
  return items;
}

function describe(items: AttentionItem[]): string {
  return table(items, {
    // Each is the id that the subject's own commands take.
    ID: ({ subject }) => (subject.type === 'conversation' ? shortId(subject.id) : subject.id),
    TYPE: ({ subject }) => subject.type,
    WHAT: ({ kind, tool, reason }) => ((tool ?? reason) ? `${kind} (${tool ?? reason})` : kind),
    WHEN: ({ at }) => ago(at),
    TITLE: ({ title }) => title,
  });
}
