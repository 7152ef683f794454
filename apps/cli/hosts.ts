import { setTimeout as delay } from 'node:timers/promises';
import { Option, type Command } from 'commander';
import type { HttpApi } from '../../libs/client/http/http-api.js';
import type { HostInfo, Seat, Workspace } from '../../libs/contracts/index.js';
import { reloadInWords } from '../../libs/contracts/reload-words.js';
import { connect } from './connection.js';
import { onlyMatch } from './ids.js';
import { EXIT } from './terminal/exit-codes.js';
import { jsonCommand, wholeNumber } from './terminal/flags.js';
import { fields, print, remark, shortId, table, type OutputFlags } from './terminal/output.js';

const POLL_MS = 500;
const HOW_IT_ENDS = 'A drain lasts until its host restarts, or until "decklog drain --cancel".';

export function addHostCommands(program: Command): void {
  const hosts = program
    .command('hosts')
    .description('list, add or forget the machines that run agents (admins)');
  jsonCommand(hosts, 'list', 'list the hosts, with what each offers', { isDefault: true }).action(
    async (flags: OutputFlags) => print(flags, await (await connect()).listHosts(), describeHosts),
  );
  jsonCommand(hosts, 'add', 'make an actor with the role host, and print its token')
    .argument('<name>', 'letters, digits, dots, dashes and underscores')
    .action(async (id: string, flags: OutputFlags) =>
      print(flags, await (await connect()).createActor({ id, role: 'host' }), ({ token }) => token),
    );
  jsonCommand(hosts, 'forget', 'take a host that is gone for good off the lists')
    .argument('<host>', 'its name, or the start of its id')
    .action(forgetHost);
  jsonCommand(program, 'drain', 'give hosts no new work, and wait for running turns and tasks (admins)')
    .argument('[hosts...]', 'names, or starts of ids (default: all that are connected)')
    .option('--timeout <seconds>', 'stop waiting after this long, and exit with 124', wholeNumber(1, 999_999))
    .addOption(new Option('--cancel', 'give them work again').conflicts('timeout'))
    .action(drain);
  jsonCommand(program, 'reload', 'apply a changed decklog.yaml, while agents go on (admins)')
    .argument('[host]', 'its name, or the start of its id (default: the server, and all that are connected)')
    .action(reload);
  jsonCommand(program, 'seats', 'list the agents that you may start, and what each works with').action(
    listSeats,
  );
}

async function forgetHost(wanted: string, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const host = findHost(await client.listHosts(), wanted);
  print(flags, await client.forgetHost(host.id), ({ name }) => `The host ${name} is forgotten.`);
}

async function reload(wanted: string | undefined, flags: OutputFlags): Promise<void> {
  const client = await connect();
  const host = wanted === undefined ? undefined : findHost(await client.listHosts(), wanted).id;
  const outcomes = await client.reload({ host });
  if (outcomes.some(({ problem }) => problem !== null)) process.exitCode = EXIT.failed;
  print(flags, outcomes, () =>
    outcomes.map((outcome) => `${outcome.name}: ${reloadInWords(outcome)}`).join('\n'),
  );
}

function findHost(hosts: HostInfo[], wanted: string): HostInfo {
  const matches = hosts.filter(({ id, name }) => name === wanted || (wanted !== '' && id.startsWith(wanted)));
  return onlyMatch(matches, ({ id }) => id, `There is no host ${wanted}.`, 'hosts');
}

function describeHosts(hosts: HostInfo[]): string {
  if (hosts.length === 0) return 'There is no host. Start one with "decklog host".';
  return table(hosts, {
    ID: ({ id }) => shortId(id),
    NAME: 'name',
    ACTOR: ({ actor }) => actor ?? '(built in)',
    STATE: ({ connected, draining }) => `${connected ? 'connected' : 'away'}${draining ? ', draining' : ''}`,
    SINCE: 'since',
    AGENTS: 'agents',
    SEATS: (host) => names(host.seats, host),
    WORKSPACES: (host) => names(host.workspaces, host),
  });
}

function names(offers: (Seat | Workspace)[], { connected, draining }: HostInfo): string {
  return offers
    .map(({ id, ready }) => (ready || !connected || draining ? id : `${id} (not ready)`))
    .join(', ');
}

async function drain(
  wanted: string[],
  flags: OutputFlags & { cancel?: boolean; timeout?: number },
): Promise<void> {
  const client = await connect();
  const known = await client.listHosts();
  const byDefault = known.filter(({ connected, draining }) => (flags.cancel ? draining : connected));
  const ids = new Set(
    (wanted.length > 0 ? wanted.map((name) => findHost(known, name)) : byDefault).map(({ id }) => id),
  );
  const hosts = await Promise.all(
    [...ids].map((id) => (flags.cancel ? client.cancelDrain(id) : client.drainHost(id))),
  );
  if (hosts.length === 0)
    print(flags, hosts, () => `No host is ${flags.cancel ? 'being drained' : 'connected'}.`);
  else if (flags.cancel) print(flags, hosts, () => `No longer drained: ${namesOf(hosts)}.`);
  else reportDrain(await waitForWork(client, ids, flags.timeout ?? Infinity), flags);
}

async function waitForWork(client: HttpApi, ids: Set<string>, seconds: number): Promise<HostInfo[]> {
  const deadline = Date.now() + seconds * 1000;
  let shown = 0;
  while (true) {
    const hosts = (await client.listHosts()).filter(({ id }) => ids.has(id));
    const working = hosts.reduce((sum, host) => sum + host.working, 0);
    if (working === 0 || Date.now() >= deadline || hosts.some(({ draining }) => !draining)) return hosts;
    if (working !== shown) remark(`Turns and tasks still running, or waiting for an approval: ${working}.`);
    shown = working;
    await delay(POLL_MS);
  }
}

function reportDrain(hosts: HostInfo[], flags: OutputFlags): void {
  const released = hosts.filter(({ draining }) => !draining);
  const busy = hosts.filter(({ working }) => working > 0);
  if (released.length > 0) {
    process.exitCode = EXIT.cutShort;
    print(flags, hosts, () => `The drain was cancelled, or ended by a restart: ${namesOf(released)}.`);
  } else if (busy.length > 0) {
    process.exitCode = EXIT.timedOut;
    print(flags, hosts, () => `Still working: ${namesOf(busy)}. ${HOW_IT_ENDS}`);
  } else print(flags, hosts, () => `Safe to stop: ${namesOf(hosts)}. ${HOW_IT_ENDS}`);
}

function namesOf(hosts: HostInfo[]): string {
  return hosts.map(({ name }) => name).join(', ');
}

async function listSeats(flags: OutputFlags): Promise<void> {
  const seats = await (await connect()).listSeats();
  print(flags, seats, () => seats.map(describeSeat).join('\n\n') || 'There is no seat for you.');
}

function describeSeat(seat: Seat): string {
  const { id, harness, model, equipment, policy, worktreePolicy, policyModes, problem, remedy } = seat;
  return fields({
    Seat: id,
    Agent: `${harness}, ${model}`,
    'Other models': seat.models?.slice(1).join(', ') || null,
    Login: seat.logins?.join(', ') || null,
    Thinking: equipment.thinking,
    Tools: equipment.tools.join(', ') || 'none',
    'MCP servers': equipment.mcpServers.join(', ') || null,
    Skills: equipment.skills.join(', ') || null,
    Policy: `${policy}${worktreePolicy ? `, or ${worktreePolicy} in a worktree` : ''} (permitted: ${policyModes.join(', ')})`,
    'Not ready': problem,
    Remedy: remedy,
  });
}
