import { setTimeout as delay } from 'node:timers/promises';
import { Command, Option } from 'commander';
import type { DecklogClient } from '../../../libs/client/index.js';
import type { HostInfo } from '../../../libs/contracts/index.js';
import { connect } from '../conversation/open-conversation.js';
import { remark } from '../conversation/wording.js';
import { EXIT } from '../exit-codes.js';
import { JSON_FLAG, print, type OutputFlags } from '../output.js';
import { wholeNumber } from '../whole-number.js';
import { findHost } from './hosts.js';

const POLL_MS = 500;
const HOW_IT_ENDS = 'A drain lasts until its host restarts, or until "decklog drain --cancel".';

interface DrainFlags extends OutputFlags {
  cancel?: boolean;
  timeout?: number;
}

export function drainCommand(): Command {
  return new Command('drain')
    .description('give hosts no new work, and wait for their running turns and tasks to end (admins)')
    .argument('[hosts...]', 'names, or starts of ids (default: all that are connected)')
    .option('--timeout <seconds>', 'stop waiting after this long, and exit with 124', wholeNumber(1, 999_999))
    .addOption(new Option('--cancel', 'give them work again').conflicts('timeout'))
    .option(...JSON_FLAG)
    .action(run);
}

async function run(wanted: string[], flags: DrainFlags): Promise<void> {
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
  else report(await waitForWork(client, ids, flags.timeout ?? Infinity), flags);
}

async function waitForWork(client: DecklogClient, ids: Set<string>, seconds: number): Promise<HostInfo[]> {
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

function report(hosts: HostInfo[], flags: OutputFlags): void {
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
