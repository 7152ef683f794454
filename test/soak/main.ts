import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { lastValueFrom } from 'rxjs';
import { CACHE_IDLE_MS } from '../../libs/event-log/stream-cache.js';
import { startEventStore } from '../support/eventstore.js';
import { until } from '../support/until.js';
import { ConversationLoad, harnesses, standIns } from './conversation-load.js';
import { processesOf, requireNoGrowth, weighAtRest, type Weight } from './leaks.js';
import { ReportLoad } from './report-load.js';
import { CHECKS, Rig, type Check, type Load } from './rig.js';
import { plantLeaks, spoilRecords } from './sabotage.js';
import { TaskLoad } from './task-load.js';

const LONGEST_LIFE_MS = 1500;
const CALM_MS_PER_KILL = 300;
/** A server loads and compiles much of its code only as it is used. */
const WARM_UP_MS = 60_000;
const PATIENCE_MS = 120_000;
const SHOWN_FINDINGS = 10;

const { values: flags } = parseArgs({
  options: {
    kills: { type: 'string', default: '100' },
    'calm-seconds': { type: 'string' },
    eventstore: { type: 'boolean' },
    sabotage: { type: 'boolean' },
  },
});
const kills = Number(flags.kills);
const calmMs = flags['calm-seconds'] ? Number(flags['calm-seconds']) * 1000 : kills * CALM_MS_PER_KILL;
if (!Number.isInteger(kills) || kills < 1 || !(calmMs > 0) || (flags.sabotage && flags.eventstore)) {
  console.error(
    'Usage: npm run soak -- [--kills N] [--calm-seconds N] [--eventstore | --sabotage], where N is 1 or more',
  );
  process.exit(2);
}

async function loadsOn(rig: Rig): Promise<Load[]> {
  const member = (id: string) => rig.caller(id, 'member');
  const worker = await rig.caller('worker', 'service');
  await member('bystander');
  return [
    new ConversationLoad(rig, await member('talker'), standIns(rig)),
    new ConversationLoad(rig, await member('coder'), harnesses(rig)),
    new ReportLoad(rig, await rig.caller('reporter', 'service')),
    new TaskLoad(rig, await member('asker'), worker, 'cli'),
    new TaskLoad(rig, await member('planner'), worker, 'api'),
  ];
}

/** Keeps every lane at work until `meanwhile` ends, and then lets each finish what it has begun. */
async function underLoad(loads: Load[], meanwhile: () => Promise<unknown>): Promise<void> {
  let isOver = false;
  const busy = loads.flatMap((load) => Array.from({ length: load.lanes }, () => ({ load, isDone: false })));
  const lanes = busy.map(async (lane) => {
    do await lane.load.work();
    while (!isOver);
    lane.isDone = true;
  });
  const ending = async (): Promise<void> => {
    await meanwhile().finally(() => (isOver = true));
    await waitFor(() => busy.filter(({ isDone }) => !isDone).map(({ load }) => load));
  };
  await Promise.all([...lanes, ending()]);
}

async function waitFor(behind: () => Load[]): Promise<void> {
  await until(() => behind().length === 0, '', PATIENCE_MS).catch(() => {
    throw new Error(`These are stuck: ${behind().map(({ name }) => name)}.`);
  });
}

async function killRepeatedly(rig: Rig, loads: Load[]): Promise<void> {
  let startMs = 0;
  for (let kill = 1; kill <= kills; kill += 1) {
    // Short lives alone would let a server pass that never gets anything done again.
    if (kill % 10 === 0) {
      const before = loads.map(({ done }) => done);
      await waitFor(() => loads.filter(({ done }, index) => done === before[index]));
      console.log(
        `${kill} kills, ${Math.round(performance.now() / 1000)} s, ${rig.findings.length} findings`,
      );
    }
    await sleep(Math.random() * LONGEST_LIFE_MS);
    await rig.kill();
    const orphans = processesOf(rig);
    // The next kill falls in the later half of a start, when the server clears up after the last one.
    if (kill % 5 === 2 && kill < kills) {
      const starting = rig.server.restart().catch(() => undefined);
      await sleep((startMs * (1 + Math.random())) / 2);
      await rig.kill();
      await starting;
      kill += 1;
    }
    const launchedAt = performance.now();
    await rig.server.restart();
    startMs = performance.now() - launchedAt;
    const left = processesOf(rig).filter((one) => orphans.includes(one));
    rig.require(
      'processes',
      left.length === 0,
      `These outlived kill ${kill} and a start: ${left.join(', ')}.`,
    );
  }
}

/** A cache lets go of finished work when it is written to after a pause. A leak does not. */
async function live(loads: Load[], milliseconds: number): Promise<void> {
  const before = loads.map(({ done }) => done);
  await underLoad(loads, () => sleep(milliseconds));
  const counts = loads.map(({ name, done }, index) => `${name} ${done - before[index]!}`);
  console.log(`Done in ${milliseconds / 1000} s with no kill: ${counts.join(', ')}`);
  await sleep(CACHE_IDLE_MS);
  await underLoad(loads, () => Promise.resolve());
}

async function verifyLog(rig: Rig): Promise<string> {
  const { id } = await rig.admin.startExecution('audit.verify');
  await lastValueFrom(rig.admin.followExecution(id));
  const { state, output, diagnostics } = await rig.admin.getExecution(id);
  rig.require('chains', state === 'succeeded', `audit.verify ${state}: ${JSON.stringify(diagnostics)}`);
  return JSON.stringify(output ?? state);
}

async function soak(rig: Rig): Promise<void> {
  const loads = await loadsOn(rig);
  const weights: Record<string, Weight> = {};
  await underLoad(loads, () => Promise.resolve());
  const fresh = (weights['before the kills'] = await weighAtRest(rig));

  await underLoad(loads, () => killRepeatedly(rig, loads));
  const killed = (weights['after the kills'] = await weighAtRest(rig));
  requireNoGrowth(rig, fresh, killed, 'the kills');

  // A kill frees whatever a process has leaked, so one life has to be long.
  await live(loads, WARM_UP_MS);
  const warm = (weights['warmed up'] = await weighAtRest(rig));
  const removeLeaks = flags.sabotage ? await plantLeaks(rig) : undefined;
  await live(loads, calmMs);
  requireNoGrowth(rig, warm, (weights['after a long life'] = await weighAtRest(rig)), 'a long life');
  removeLeaks?.();
  console.table(weights);

  // The audit is answered from the disk, and not from what a server remembers.
  await rig.kill();
  if (flags.sabotage) spoilRecords(rig);
  await rig.server.restart();
  console.log(`log: ${await verifyLog(rig)}`);
  for (const load of loads) console.log(`${load.name}: ${await load.audit()}`);
}

/** A sabotaged run succeeds only if every check fails. */
function verdict({ findings }: Rig): boolean {
  const outcomes = (Object.keys(CHECKS) as Check[]).map((name) => {
    const problems = findings.filter(({ check }) => check === name);
    console.log(
      problems.length === 0 ? `ok    ${CHECKS[name]}` : `FAIL  ${CHECKS[name]} (${problems.length})`,
    );
    for (const { problem } of problems.slice(0, SHOWN_FINDINGS)) console.log(`        ${problem}`);
    return problems.length === 0;
  });
  return outcomes.every((holds) => holds !== Boolean(flags.sabotage));
}

const eventStore = flags.eventstore ? await startEventStore() : undefined;
const rig = await Rig.start(eventStore?.url);
let isGood = false;
try {
  await soak(rig);
  rig.readServerLog();
  isGood = verdict(rig);
} catch (error) {
  console.error('The soak could not go on.', error, rig.findings, rig.server.stderr);
}
if (isGood) await rig.server.dispose();
else {
  await rig.server.stop();
  console.error(`The server's data is kept in ${rig.server.data}`);
}
await eventStore?.stop();
console.log(`${isGood ? 'As it should be' : 'Failed'}, after ${Math.round(performance.now() / 1000)} s.`);
// Work that is stuck would keep the process alive.
process.exit(isGood ? 0 : 1);
