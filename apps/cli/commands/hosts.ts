import { Command } from 'commander';
import { DecklogError } from '../../../libs/contracts/errors.js';
import type { HostInfo, Seat, Workspace } from '../../../libs/contracts/index.js';
import { connect, shortId } from '../conversation/open-conversation.js';
import { JSON_FLAG, print, table, type OutputFlags } from '../output.js';

export function hostsCommand(): Command {
  const list = new Command('list')
    .description('list the hosts, with what each offers')
    .option(...JSON_FLAG)
    .action(async (flags: OutputFlags) => print(flags, await (await connect()).listHosts(), describe));
  const add = new Command('add')
    .description('make an actor with the role host, and print its token')
    .argument('<name>', 'letters, digits, dots, dashes and underscores')
    .option(...JSON_FLAG)
    .action(async (id: string, flags: OutputFlags) =>
      print(flags, await (await connect()).createActor({ id, role: 'host' }), ({ token }) => token),
    );
  const forget = new Command('forget')
    .description('take a host that is gone for good off the lists')
    .argument('<host>', 'its name, or the start of its id')
    .option(...JSON_FLAG)
    .action(forgetHost);
  return new Command('hosts')
    .description('list, add or forget the machines that run agents (admins)')
    .addCommand(list, { isDefault: true })
    .addCommand(add)
    .addCommand(forget);
}

async function forgetHost(wanted: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const host = findHost(await client.listHosts(), wanted);
  print(flags, await client.forgetHost(host.id), ({ name }) => `The host ${name} is forgotten.`);
}

export function findHost(hosts: HostInfo[], wanted: string): HostInfo {
  const [host, another] = hosts.filter(
    ({ id, name }) => name === wanted || (wanted !== '' && id.startsWith(wanted)),
  );
  if (!host) throw new DecklogError('not_found', `There is no host ${wanted}.`, 'See "decklog hosts".');
  if (another)
    throw new DecklogError('invalid_input', `${wanted} fits several hosts.`, 'Name one by its id.');
  return host;
}

function describe(hosts: HostInfo[]): string {
  if (hosts.length === 0) return 'There is no host. Start one with "decklog host".';
  return table(hosts, {
    ID: ({ id }) => shortId(id),
    NAME: ({ name }) => name,
    ACTOR: ({ actor }) => actor ?? '(built in)',
    STATE: ({ connected, draining }) => `${connected ? 'connected' : 'away'}${draining ? ', draining' : ''}`,
    SINCE: ({ since }) => since,
    AGENTS: ({ agents }) => agents,
    SEATS: (host) => names(host.seats, host),
    WORKSPACES: (host) => names(host.workspaces, host),
  });
}

function names(offers: (Seat | Workspace)[], { connected, draining }: HostInfo): string {
  return offers
    .map(({ id, ready }) => (ready || !connected || draining ? id : `${id} (not ready)`))
    .join(', ');
}
