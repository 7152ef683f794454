import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { promisify } from 'node:util';
import { DecklogClient, isFinal } from '../../libs/client/index.js';
import { ServerProcess } from '../support/server-process.js';
import { until } from '../support/until.js';
import { KEPT, keptFile, readKept } from './kept.js';
import { eventTypes, eventTypesMissingFrom } from './log/fact-types.js';
import { eventsIn, logPathOf } from './log/log-file.js';
import { ask, serverOn, type Readings } from './log/readings.js';
import { breaksBetween, changedPlaces, SURFACES, type Surfaces } from './surface/surface.js';

const versions = readdirSync(KEPT).sort(new Intl.Collator('en', { numeric: true }).compare);

describe('the public surface', () => {
  let present: Surfaces;

  beforeAll(async () => {
    const server = await ServerProcess.start({ flags: ['--no-host', '--no-worker'] });
    const args = ['--import', 'tsx', 'test/compatibility/surface/print.ts', server.url];
    const printing = promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
    present = JSON.parse((await printing.finally(() => server.dispose())).stdout);
  });

  describe.each(SURFACES)('%s', (name) => {
    it.each(versions)('breaks no program that was written for %s', (version) => {
      expect(breaksBetween(readKept(version, name), present[name])).toEqual([]);
    });

    it('is kept as it is now: after an addition, run `npm run keep`', () => {
      expect(changedPlaces(readKept(versions.at(-1), name), present[name])).toEqual([]);
    });
  });
});

it('has every type of fact in a kept log: after a new one, add a scene and run `npm run keep`', async () => {
  expect(await eventTypesMissingFrom(versions.map((version) => keptFile(version, 'log.db')))).toEqual([]);
});

describe.each(versions)('the log that %s wrote', (version) => {
  const log = keptFile(version, 'log.db');
  const events = eventsIn(log);
  let server: ServerProcess;

  beforeAll(async () => {
    server = await serverOn(log);
  });
  afterAll(() => server?.dispose());

  it('holds no fact that is unknown now', async () => {
    const known = await eventTypes();
    expect(events.filter(({ stream, type }) => !known.includes(`${stream.split('-')[0]} ${type}`))).toEqual(
      [],
    );
  });

  it('reads as it did', async () => {
    const { guestToken, answers } = readKept<Readings>(version, 'readings');
    for (const [question, answer] of Object.entries(answers))
      expect({ [question]: await ask(server, guestToken, question) }).toMatchObject({ [question]: answer });
  });

  it('verifies, with every event in place and nothing to warn of', async () => {
    const admin = new DecklogClient({ url: server.url, token: server.adminToken });
    const { id } = await admin.startExecution('audit.verify', {});
    await until(async () => isFinal((await admin.getExecution(id)).state));
    expect(await admin.getExecution(id)).toMatchObject({ state: 'succeeded' });
    expect(eventsIn(logPathOf(server)).slice(0, events.length)).toEqual(events);
    expect(server.stderr).not.toMatch(/"level":("(warn|error|fatal)"|[456]0)/);
  });
});
