import { rmSync } from 'node:fs';
import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { Actor, DecklogClient, Invitation } from '../../libs/client/index.js';
import { DecklogError } from '../../libs/contracts/errors.js';
import { connect, LOGIN_FILE, onlyMatch, saveLogin } from './connection.js';
import { choice, jsonCommand } from './terminal/flags.js';
import { ago, print, printList, remark, shortId, type OutputFlags } from './terminal/output.js';
import { ask } from './terminal/questions.js';

const LOOPBACK = /^(localhost|127\..*|\[::1\])$/;

type DeviceFlags = OutputFlags & { of?: string };

export function addPeopleCommands(program: Command): void {
  jsonCommand(program, 'login', 'save a server and your token for it, or get a sign-in link for the cockpit')
    .argument('[url]', "the server's address; the token is asked for, or read from stdin")
    .option('--browser', 'print a one-time sign-in link for the cockpit')
    .action(login);
  jsonCommand(program, 'logout', 'delete the saved login; the token itself stays valid').action(logout);
  jsonCommand(program, 'invite', 'add a person, and print the one-time link that lets them in')
    .argument('<name>', 'letters, digits, dots, dashes and underscores')
    .addOption(choice('--role <role>', '(default: member)', ['member', 'guest', 'admin']))
    .option('--qr', 'show the link as a QR code too')
    .action(invite);

  const devices = program.command('devices').description('list, add and revoke your browsers and tokens');
  jsonCommand(devices, 'list', 'list what can act as you', { isDefault: true }).action(listDevices);
  jsonCommand(devices, 'add', 'show a one-time QR code and link for a phone or browser').action(addDevice);
  jsonCommand(devices, 'revoke', 'shut a device out, and close its connections')
    .argument('<id>', 'its id, or a unique start of it')
    .action(revokeDevice);
  for (const command of devices.commands) command.option('--of <name>', "another person's, as an admin");
}

async function login(url: string | undefined, flags: OutputFlags & { browser?: boolean }): Promise<void> {
  if (url === undefined && !flags.browser) {
    const remedy = 'Run "decklog login URL", or "decklog login --browser" for a link to the cockpit.';
    throw new DecklogError('invalid_input', "The server's address is missing.", remedy);
  }
  const server = url === undefined ? undefined : { url, token: await readToken(url) };
  const client = await connect(server);
  if (server) {
    const actor = await client.me();
    saveLogin(server);
    const greeting = `Signed in to ${server.url} as ${actor.id} (${actor.role}). The token is in ${LOGIN_FILE}`;
    if (flags.browser) remark(greeting);
    else print(flags, { url, actor, file: LOGIN_FILE }, () => greeting);
  }
  if (flags.browser) print(flags, await client.createSignInLink(), (link) => link.url);
}

async function readToken(url: string): Promise<string> {
  // The client refuses a malformed address, which should come before anyone fetches a token.
  await connect({ url, token: '' });
  const { stdin } = process;
  const token = stdin.isTTY
    ? await ask(`Token for ${url}: `, { hidden: true })
    : (await readText(stdin)).trim();
  if (/^[!-~]+$/.test(token)) return token;
  const problem = token === '' ? 'No token was given.' : 'A token is one word of ASCII characters.';
  throw new DecklogError('invalid_input', problem, "Ask the server's admin for one.");
}

function logout(flags: OutputFlags): void {
  rmSync(LOGIN_FILE, { force: true });
  print(flags, { file: LOGIN_FILE }, () => 'No login is saved now.');
}

async function invite(id: string, flags: OutputFlags & { role?: Actor['role'] }): Promise<void> {
  const client = await connect();
  const invitation = await client.invite({ id, role: flags.role }).catch((error: unknown) => {
    if (!(error instanceof DecklogError) || error.code !== 'conflict') throw error;
    const remedy = `Pick another name. For a new link for that person, run: decklog devices add --of ${id}`;
    throw new DecklogError('conflict', error.message, remedy);
  });
  await showInvitation(invitation, flags);
}

async function listDevices(flags: DeviceFlags): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  printList(
    flags,
    await client.listTokens(owner),
    'There are no devices. Add one with: decklog devices add',
    {
      ID: ({ id }) => shortId(id),
      TYPE: 'type',
      ADDED: ({ createdAt }) => ago(createdAt),
      BY: 'madeBy',
      NAME: ({ label, current }) => (current ? `${label} (this one)` : label),
    },
  );
}

async function addDevice(flags: DeviceFlags): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  await showInvitation(await client.inviteDevice(owner), { ...flags, qr: flags.of === undefined });
}

async function revokeDevice(start: string, flags: DeviceFlags): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  const matches = (await client.listTokens(owner)).filter(({ id }) => start && id.startsWith(start));
  const device = onlyMatch(matches, ({ id }) => id, `${owner} has no device "${start}".`, 'devices');
  await client.revokeToken(owner, device.id);
  print(flags, device, ({ label, type }) => `Revoked: ${label || type}`);
}

async function ownerOf({ of }: DeviceFlags): Promise<{ client: DecklogClient; owner: string }> {
  const client = await connect();
  return { client, owner: of ?? (await client.me()).id };
}

/** Only the link goes to stdout, so that it can be piped. */
async function showInvitation(invitation: Invitation, flags: OutputFlags & { qr?: boolean }): Promise<void> {
  const { actor, url, expiresAt } = invitation;
  if (flags.qr && !flags.json) {
    const { renderUnicodeCompact } = await import('uqr');
    const code = renderUnicodeCompact(url, { border: 2 });
    // White on black whatever the terminal's theme, since not every camera reads an inverted code.
    const isColoured = process.stderr.isTTY && !process.env.NO_COLOR;
    console.error(isColoured ? code.replace(/.+/g, '\x1b[97;40m$&\x1b[0m') : code);
  }
  print(flags, invitation, () => url);
  if (flags.json) return;
  const until = new Date(expiresAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  remark(`This link signs one browser in as ${actor.id} (${actor.role}). It works until ${until}.`);
  if (LOOPBACK.test(new URL(url).hostname))
    remark(
      "It works only on the server's own machine. For others, start the server with DECKLOG_PUBLIC_URL.",
    );
}
