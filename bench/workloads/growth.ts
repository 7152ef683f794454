import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { DecklogClient, type Session } from '../../libs/client/index.js';
import type { ServerProcess } from '../../test/support/server-process.js';
import { someText } from '../rivals/rival-log.js';
import { inTurn, median, timed, type Comparison } from '../support/figures.js';
import { call } from '../support/http.js';
import { peakRssMb } from '../support/processes.js';
import { nodeFlagsOf, startDecklog, type Setting } from '../support/setting.js';
import { SyntheticHost } from '../support/synthetic-host.js';

const FEW_EVENTS = 1000;
const MANY_EVENTS = 1_000_000;
const EVENTS_PER_MESSAGE = 20;
const REBUILD_HEAP_MB = 128;
const STEPS = ['Start-up', 'A page', 'An attach', 'A command'] as const;

async function writeConversation(server: ServerProcess, events: number): Promise<string> {
  await using host = await SyntheticHost.join(server);
  const agent = await host.startAgent();
  for (let written = 0; written < events; written += EVENTS_PER_MESSAGE) {
    // A message's start and end are events too.
    for (let delta = 2; delta < EVENTS_PER_MESSAGE; delta += 1) await agent.streamAlone(someText(48));
    agent.endMessage();
  }
  return agent.conversation;
}

/** The milliseconds of each step, on a server that has only just started. */
async function useCold(server: ServerProcess, conversation: string): Promise<number[]> {
  await server.stop();
  const startUp = await timed(() => server.restart());
  const headers = { authorization: `Bearer ${server.adminToken}` };
  const page = await timed(() =>
    call('GET', `${server.url}/api/v1/conversations/${conversation}/page`, headers),
  );
  const client = new DecklogClient({ url: server.url, token: server.adminToken });
  let session!: Session;
  const attach = await timed(async () => (session = await client.attach(conversation)));
  const command = await timed(() => session.createDraft('And now?'));
  client.close();
  return [startUp, page, attach, command];
}

async function rebuild(server: ServerProcess, setting: Setting): Promise<{ ms: number; rssMb: number }> {
  const flags = [...nodeFlagsOf(setting), `--max-old-space-size=${REBUILD_HEAP_MB}`];
  const child = spawn(
    process.execPath,
    [...flags, 'dist/apps/cli/main.js', 'rebuild', '--data', server.data],
    {
      env: { HOME: server.home, DECKLOG_EVENTSTORE_URL: server.eventStoreUrl },
      stdio: ['ignore', 'ignore', 'inherit'],
    },
  );
  let rssMb = 0;
  const sampling = setInterval(() => (rssMb = Math.max(rssMb, peakRssMb(child.pid))), 100);
  const ms = await timed(async () => assert.deepEqual(await once(child, 'exit'), [0, null]));
  clearInterval(sampling);
  return { ms, rssMb };
}

export async function* growth(setting: Setting): AsyncGenerator<Comparison> {
  const many = MANY_EVENTS * setting.scale;
  await using server = await startDecklog(setting);
  const measure = async (events: number) => {
    const conversation = await writeConversation(server, events);
    return (await inTurn(setting.rounds, { cold: () => useCold(server, conversation) })).cold;
  };
  const small = await measure(FEW_EVENTS);
  const large = await measure(many);
  for (const [index, step] of STEPS.entries()) {
    const of = (rounds: number[][]) => median(rounds.map((steps) => steps[index] as number));
    yield {
      work: `${step}, cold, at ${many.toLocaleString('en')} events`,
      unit: 'ms',
      decklog: of(large),
      against: { name: `at ${FEW_EVENTS.toLocaleString('en')}`, figure: of(small) },
      bound: { atMost: 1.5 },
    };
  }

  await server.stop();
  const { ms, rssMb } = await rebuild(server, setting);
  yield {
    work: 'Rebuild of all read models, once',
    unit: 'events/s',
    decklog: (1000 * many) / ms,
    bound: { atLeast: 20_000 },
  };
  yield { work: `… peak memory, with the heap held to ${REBUILD_HEAP_MB} MB`, unit: 'MB', decklog: rssMb };
}
