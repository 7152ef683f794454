// The parts of the manual that the code can give. `npm run docs` writes them into their pages.
import 'reflect-metadata';
import type { Command, Option } from 'commander';
import { decklogProgram } from '../apps/cli/all-commands.js';
import { REASONS } from '../libs/contracts/reason-codes.js';
import { GRANTEES } from '../libs/contracts/roles.js';
import { eachRoute } from '../libs/contracts/routes/index.js';
import { readSettings, VARIABLES } from '../libs/settings/settings.js';

export const GENERATED: Record<string, () => string[] | Promise<string[]>> = {
  'docs/commands.md': commands,
  'docs/configuration.md': variables,
  'docs/protocol.md': () => Object.entries(REASONS).map(([code, meaning]) => `- \`${code}\`: ${meaning}`),
  'docs/routes.md': routes,
};

export async function withGenerated(page: string, text: string): Promise<string> {
  const part = /(?<=<!-- generated -->\n)[^]*(?=<!-- \/generated -->)/;
  if (!part.test(text)) throw new Error(`${page} has no place for its generated part.`);
  const lines = await GENERATED[page]!();
  return text.replace(part, () => `\n${lines.join('\n')}\n\n`);
}

async function commands(): Promise<string[]> {
  const program = await decklogProgram();
  const all = program.commands.flatMap(withSubcommands);
  const help = program.createHelp();
  const describe = (option: Option): string => help.optionDescription(option).replaceAll('"', '');
  const explained = new Map<string, string>();
  const lines = grouped(all, (command) => topOf(command).helpGroup().replace(/:$/, '')).flatMap(
    ([heading, group]) => [
      ...['', `## ${heading}`, ''],
      ...group.flatMap((command) => {
        const options = command.options.filter(({ hidden }) => !hidden);
        const isNew = (option: Option): boolean => explained.get(option.name()) !== describe(option);
        const [fresh, known] = [options.filter(isNew), options.filter((option) => !isNew(option))];
        for (const option of fresh) explained.set(option.name(), describe(option));
        const usage = [
          help.commandUsage(command).replace('decklog ', '').replace(' [options]', ''),
          ...known.map(({ long }) => `[${long}]`),
        ];
        return [
          `- \`${usage.join(' ')}\`: ${command.description()}`,
          ...fresh.map((option) => `  - \`${option.flags}\` ${describe(option)}`),
        ];
      }),
    ],
  );
  return [
    'This list is made from `decklog help`. A flag in brackets means what it last did above.',
    ...lines,
  ];
}

export function withSubcommands(command: Command): Command[] {
  return command.commands.length > 0 ? command.commands.flatMap(withSubcommands) : [command];
}

function topOf(command: Command): Command {
  return command.parent?.parent ? topOf(command.parent) : command;
}

const MEANINGS: Record<keyof typeof VARIABLES, string> = {
  port: 'The port to listen on; 0 picks a free one.',
  host: 'The address to listen on.',
  data: 'The [data folder](#the-data-folder).',
  config: 'Another `decklog.yaml`.',
  eventStoreUrl: 'An [EventStoreDB](event-log.md#eventstoredb), in place of the embedded log.',
  adminToken: "The admin's token, in place of one that is made and saved.",
  publicUrl: "The address behind a proxy. It decides links, allowed origins and the cookie's `Secure` flag.",
  peerUrl: 'Where [other servers](hosts.md#several-servers) reach this one.',
  oidcIssuer: 'The provider for [single sign-on](people.md#single-sign-on).',
  oidcClientId: "Decklog's client id there.",
  oidcClientSecret: 'Its secret, unless it is a public client.',
  oidcRoles: 'Its groups and their roles, as in `ops=admin,developers=member`.',
  oidcGroupsClaim: 'The claim that holds the groups.',
  builtInHost: 'Whether the server runs agents itself.',
  logLevel: '`debug`, `info`, `warn`, `error` or `silent`.',
  worker: 'Whether the server works on tasks itself.',
  taskLeaseSeconds: 'How long a silent worker keeps its task.',
  parallelTasks: 'How many tasks the server works on at once.',
  maxSockets: 'Sockets of a server. Hosts are always let in.',
  maxSocketsPerActor: 'Sockets of one actor.',
  maxRequestsPerSecond: 'For a member, guest or auditor.',
  maxServiceRequestsPerSecond: 'For an admin, service or host.',
  maxFailedSignInsPerMinute: 'From one address.',
  maxStorageMibPerActor: 'What one actor may [store](limits.md#how-the-variables-count).',
  maxAgentsPerHost: 'Running agents of one host.',
};

function variables(): string[] {
  // The default data folder is another on each machine.
  const defaults = { ...readSettings({}, {}), data: undefined };
  const rows = (Object.keys(VARIABLES) as (keyof typeof VARIABLES)[]).map((name) => {
    const value = name.startsWith('max') ? defaults[name]?.toLocaleString('en') : defaults[name];
    if (!MEANINGS[name]) throw new Error(`${VARIABLES[name]} needs a meaning in scripts/reference.ts.`);
    return `| \`${VARIABLES[name]}\` | ${value ?? ''} | ${MEANINGS[name]} |`;
  });
  return ['| Variable | Default | Meaning |', '| --- | --- | --- |', ...rows];
}

function routes(): string[] {
  const listed = eachRoute().filter(({ tag }) => tag);
  return grouped(listed, ({ tag }) => tag!).flatMap(([heading, group], place) => [
    ...(place === 0 ? [] : ['']),
    ...[`## ${heading}`, ''],
    ...group.map(({ name, query, roles, summary }) => {
      const parameters = query ? `?${Object.keys(query.properties).join('&')}` : '';
      const isForAll = roles !== 'public' && GRANTEES.every((role) => roles.includes(role));
      const who = isForAll ? '' : ` (${roles === 'public' ? 'no token' : roles.join(', ')})`;
      return `- \`${name}${parameters}\`${who}: ${summary}.`;
    }),
  ]);
}

function grouped<Item>(items: Item[], headingOf: (item: Item) => string): [string, Item[]][] {
  const headings = [...new Set(items.map(headingOf))];
  return headings.map((heading) => [heading, items.filter((item) => headingOf(item) === heading)]);
}
