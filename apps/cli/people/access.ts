import { rmSync } from 'node:fs';
import { text as readText } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { HttpApi } from '../../../libs/client/http/http-api.js';
import type { Invitation, Person } from '../../../libs/client/index.js';
import { DecklogError } from '../../../libs/contracts/errors.js';
import { PERSON_ROLES, TOKEN_SCOPES, type TokenScope } from '../../../libs/contracts/roles.js';
import { expiryOf } from '../audit/typed-time.js';
import { connect, LOGIN_FILE, saveLogin } from '../connection.js';
import { startingWith } from '../ids.js';
import { choice, jsonCommand } from '../terminal/flags.js';
import { ago, fields, print, printList, remark, shortId, type OutputFlags } from '../terminal/output.js';
import { ask } from '../terminal/questions.js';

const LOOPBACK = /^(localhost|127\..*|\[::1\])$/;

type DeviceFlags = OutputFlags & { of?: string };

export function addAccessCommands(program: Command): void {
  jsonCommand(program, 'login', 'save a server and your token for it, or get a sign-in link for the cockpit')
    .argument('[url]', "the server's address; the token is asked for, or read from stdin")
    .option('--browser', 'print a one-time sign-in link for the cockpit')
    .action(login);
  jsonCommand(program, 'logout', 'delete the saved login; the token itself stays valid').action(logout);
  jsonCommand(program, 'invite', 'add a person, and print the one-time link that lets them in')
    .argument('<name>', 'letters, digits, dots, dashes and underscores')
    .addOption(choice('--role <role>', 'what they may do (default: member)', PERSON_ROLES))
    .option('--name <text>', 'their full name, for commits')
    .option('--email <address>', 'their address, for commits')
    .option('--qr', 'show the link as a QR code too')
    .action(invite);

  jsonCommand(program, 'profile', 'show or set the name and email that your commits get')
    .option('--name <text>', 'an empty one clears it')
    .option('--email <address>', 'an empty one clears it')
    .option('--of <name>', "another person's, as an admin")
    .action(profile);

  const devices = program
    .command('devices')
    .alias('tokens')
    .description('list, add and revoke your browsers and tokens');
  jsonCommand(devices, 'list', 'list what can act as you', { isDefault: true }).action(listDevices);
  jsonCommand(devices, 'add', 'show a one-time QR code and link for a phone or browser').action(addDevice);
  jsonCommand(devices, 'create', 'print a new token for a terminal or a program')
    .argument('<label>', 'what it is for')
    .addOption(
      choice('--scope <scope>', 'only submit and read tasks, or run agents but never approve', TOKEN_SCOPES),
    )
    .option(
      '--expires <when>',
      'such as 30d or 2030-01-31 (default: never, or 90d with --scope tasks)',
      expiryOf,
    )
    .action(createToken);
  jsonCommand(devices, 'revoke', 'shut a device out, and close its connections')
    .argument('<id>', 'its id, or a unique start of it')
    .action(revokeDevice);
  for (const command of devices.commands) command.option('--of <name>', "another person's, as an admin");
  jsonCommand(devices, 'replace-admin', 'end the admin token, and print a new one (admins)').action(
    replaceAdminToken,
  );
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
  throw new DecklogError('invalid_input', problem, 'Make one in the cockpit, under "Tokens and devices".');
}

function logout(flags: OutputFlags): void {
  rmSync(LOGIN_FILE, { force: true });
  print(flags, { file: LOGIN_FILE }, () => 'No login is saved now.');
}

async function invite(id: string, flags: OutputFlags & Partial<Person>): Promise<void> {
  const client = await connect();
  const invitation = await client
    .invite({ id, role: flags.role, name: flags.name, email: flags.email })
    .catch((error: unknown) => {
      if (!(error instanceof DecklogError) || !error.message.endsWith('already exists.')) throw error;
      const remedy = `Pick another name. For a new link for that person, run: decklog devices add --of ${id}`;
      throw new DecklogError('conflict', error.message, remedy);
    });
  await showInvitation(invitation, flags);
}

async function profile(flags: DeviceFlags & Partial<Person>): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  const [name, email] = [flags.name, flags.email].map((text) => (text === '' ? null : text));
  print(flags, await client.updateActor(owner, { name, email }), ({ id, role, name, email }) =>
    fields({ Person: `${id} (${role})`, Name: name ?? 'not set', Email: email ?? 'not set' }),
  );
}

async function createToken(
  label: string,
  flags: DeviceFlags & { scope?: TokenScope; expires?: string },
): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  const made = await client.createToken(owner, { label, scope: flags.scope, expiresAt: flags.expires });
  print(flags, made, ({ token }) => token);
  if (!flags.json) remark(`It is shown only now, and works until ${made.expiresAt ?? 'it is revoked'}.`);
}

async function replaceAdminToken(flags: OutputFlags): Promise<void> {
  const made = await (await connect()).replaceAdminToken();
  print(flags, made, ({ token }) => token);
  remark(
    made.isSaved
      ? "The old one has ended. This one is in the server's data folder too."
      : 'The old one has ended, also after a restart. Put this one wherever DECKLOG_ADMIN_TOKEN is set.',
  );
  remark(
    'Tokens and browsers that the old one made go on. See "decklog audit log --action token --actor admin".',
  );
}

async function listDevices(flags: DeviceFlags): Promise<void> {
  const { client, owner } = await ownerOf(flags);
  printList(
    flags,
    await client.listTokens(owner),
    'There are no devices. Add one with: decklog devices add',
    {
      ID: ({ id }) => shortId(id),
      TYPE: ({ type, scope }) => (scope ? `${type} (${scope})` : type),
      ADDED: ({ createdAt }) => ago(createdAt),
      BY: 'madeBy',
      USED: ({ lastUsedAt }) => lastUsedAt && ago(lastUsedAt),
      EXPIRES: ({ expiresAt }) => expiresAt?.slice(0, 10),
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
  const tokens = await client.listTokens(owner);
  const device = startingWith(start, tokens, 'id', `${owner} has no device "${start}".`, 'devices');
  await client.revokeToken(owner, device.id);
  print(flags, device, ({ label, type }) => `Revoked: ${label || type}`);
}

async function ownerOf({ of }: DeviceFlags): Promise<{ client: HttpApi; owner: string }> {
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
