import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { LogDiverged, SqliteEventLog } from '../../libs/event-log/index.js';
import {
  CommandLoop,
  openReadModels,
  ProjectionRunner,
  StreamProjection,
} from '../../libs/event-sourcing/index.js';
import { until } from '../support/until.js';
import { add, eventsOf, noSnapshots, metadata, tallies, useLog } from './tally.js';

const context = useLog();
const write = (...amounts: number[]) =>
  new CommandLoop(context.log, tallies, noSnapshots).execute('a', metadata, add(...amounts));

async function project({ version = 1, log = context.log, failOnce = NaN, unfit = NaN } = {}) {
  const database = await openReadModels(join(context.folder, 'read.db'), log, [
    { name: 'rows', version, sql: 'CREATE TABLE rows (amount)' },
  ]);
  const written: number[][] = [];
  const projection = new StreamProjection(log, database, tallies, {
    isMinor: () => true,
    write({ events, state }) {
      for (const { amount } of events) database.prepare('INSERT INTO rows VALUES (?)').run(amount);
      if (state.includes(failOnce) && faults.length === 0)
        throw new Sqlite.SqliteError('disk full', 'SQLITE_FULL');
      if (state.includes(unfit)) throw new TypeError('unfit');
      written.push(events.map(({ amount }) => amount));
      return state;
    },
  });
  const faults: unknown[] = [];
  const published: number[][] = [];
  projection.changes.subscribe((state) => published.push(state));
  const runner = new ProjectionRunner(log, database);
  await runner.start([projection], (fault) => faults.push(fault));
  const rows = () => database.prepare('SELECT amount FROM rows').pluck().all();
  const stop = () => runner.stop().then(() => database.close());
  return { runner, projection, rows, written, published, faults, stop };
}

it('lets a reader see a write that it waited for', async () => {
  const { runner, rows, stop } = await project();
  await write(1, 2);
  await runner.reachHead();
  expect(rows()).toEqual([1, 2]);
  await stop();
});

it('goes on from its checkpoint, with the state that its last snapshot lacked', async () => {
  const first = [...Array(120).keys()];
  await write(...first);
  await write(120);
  await (await project()).stop();
  await write(121);
  const { written, published, stop } = await project();
  expect(written).toEqual([[121]]);
  expect(published).toEqual([[...first, 120, 121]]);
  await stop();
});

it('applies a decision whole, however the log batches it', async () => {
  const amounts = [...Array(600).keys()];
  await write(...amounts);
  const { written, stop } = await project();
  expect(written).toEqual([amounts]);
  await stop();
});

it('neither keeps nor publishes a commit that failed, and tries it again', async () => {
  const { runner, rows, published, faults, stop } = await project({ failOnce: 7 });
  await write(7);
  await expect(runner.reachHead()).rejects.toThrow('cannot be written: disk full');
  await until(() => published.length > 0);
  expect(faults).toHaveLength(1);
  expect(rows()).toEqual([7]);
  expect(published).toEqual([[7]]);
  await stop();
});

it('stops a stream at a decision that its tables cannot hold, and keeps the rest of the batch', async () => {
  await write(1);
  await write(2, 13);
  await write(3);
  await new CommandLoop(context.log, tallies, noSnapshots).execute('b', metadata, add(4));
  const { projection, rows, published, stop } = await project({ unfit: 13 });
  expect(rows()).toEqual([1, 4]);
  expect(published).toEqual([[1], [4]]);
  await expect(
    new CommandLoop(context.log, tallies, projection).execute('a', metadata, add(5)),
  ).rejects.toThrow('Revision 2 of stream tally-a ends a decision that the read models cannot hold');
  await stop();
});

it('rebuilds when its version changes', async () => {
  await write(1);
  await (await project()).stop();
  const { written, rows, stop } = await project({ version: 2 });
  expect(written).toEqual([[1]]);
  expect(rows()).toEqual([1]);
  await stop();
});

it.each([1, 2])('is kept as it is when given another log, also at version %i', async (version) => {
  await write(1);
  await (await project()).stop();
  const log = new SqliteEventLog(join(context.folder, 'other.db'));
  await new CommandLoop(log, tallies, noSnapshots).execute('a', metadata, add(5));
  await expect(project({ log, version })).rejects.toThrow(LogDiverged);
  await log.close();
  const { written, rows, stop } = await project();
  expect([written, rows()]).toEqual([[], [1]]);
  await stop();
});

it('rebuilds when a copy of its log has the same events at other positions', async () => {
  await write(1);
  await (await project()).stop();
  const log = new SqliteEventLog(join(context.folder, 'copy.db'));
  await new CommandLoop(log, tallies, noSnapshots).execute('b', metadata, add(5));
  await log.append('tally-a', -1, await eventsOf(context.log, 'tally-a'));
  const { rows, stop } = await project({ log });
  expect(rows()).toEqual([5, 1]);
  await stop();
  await log.close();
});
