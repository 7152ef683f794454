import { Command } from 'commander';
import type { DecklogClient, TokenInfo } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { connect, shortId } from '../conversation/open-conversation.js';
import { ago, remark } from '../conversation/wording.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';
import { showInvitation } from '../people/show-invitation.js';

type DeviceFlags = OutputFlags & { of?: string };

export function devicesCommand(): Command {
  const devices = new Command('devices').description('list, add and revoke your browsers and tokens');
  devices.command('list', { isDefault: true }).description('list what can act as you').action(list);
  devices.command('add').description('show a one-time QR code and link for a phone or browser').action(add);
  devices
    .command('revoke')
    .description('shut a device out, and close its connections')
    .argument('<id>', 'its id, or a unique start of it')
    .action(revoke);
  for (const command of devices.commands)
    command.option('--of <name>', "another person's, as an admin").option(...JSON_FLAG);
  return devices;
}

async function list(flags: DeviceFlags): Promise<void> {
  const { client, owner } = await open(flags);
  const items = await client.listTokens(owner);
  if (flags.json || items.length > 0) print(flags, items, describe);
  else remark('There are no devices. Add one with: decklog devices add');
}

async function add(flags: DeviceFlags): Promise<void> {
  const { client, owner } = await open(flags);
  await showInvitation(await client.inviteDevice(owner), { ...flags, qr: flags.of === undefined });
}

async function revoke(start: string, flags: DeviceFlags): Promise<void> {
  const { client, owner } = await open(flags);
  const [device, ...others] = (await client.listTokens(owner)).filter(
    ({ id }) => start && id.startsWith(start),
  );
  if (!device)
    throw new DecklogError('not_found', `${owner} has no device "${start}".`, 'See "decklog devices".');
  if (others.length > 0)
    throw new DecklogError('invalid_input', `Several ids start with "${start}".`, 'Give more of it.');
  await client.revokeToken(owner, device.id);
  print(flags, device, ({ label, type }) => `Revoked: ${label || type}`);
}

async function open({ of }: DeviceFlags): Promise<{ client: DecklogClient; owner: string }> {
  const client = await connect();
  return { client, owner: of ?? (await client.me()).id };
}

function describe(items: TokenInfo[]): string {
  return table(items, {
    ID: ({ id }) => shortId(id),
    TYPE: ({ type }) => type,
    ADDED: ({ createdAt }) => ago(createdAt),
    BY: ({ madeBy }) => madeBy,
    NAME: ({ label, current }) => (current ? `${label} (this one)` : label),
  });
}
