import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { LogDiverged } from '../../libs/event-log/index.js';
import { SqliteEventLog } from '../../libs/event-log/sqlite/sqlite-event-log.js';
import { CommandLoop } from '../../libs/event-sourcing/commands/command-bus.js';
import { onEvery, ReadModel } from '../../libs/event-sourcing/projections/projection.js';
import { Projector } from '../../libs/event-sourcing/projections/projector.js';
import { openReadModels } from '../../libs/event-sourcing/projections/read-model-database.js';
import { States } from '../../libs/event-sourcing/projections/states.js';
import { until } from '../support/until.js';
import { add, eventsOf, metadata, noSnapshots, tallies, useLog } from './tally.js';

const context = useLog();
const write = (...amounts: number[]) =>
  new CommandLoop(context.log, tallies, noSnapshots).execute('a', metadata, add(...amounts));

class Tallies extends States {
  decider = tallies;
  isMinor = () => true;
}

/** Projects each amount into `rows`, which may fail, and into `others`, which does not. */
async function project({
  version = 1,
  statesVersion = 1,
  log = context.log,
  failOnce = NaN,
  unfit = NaN,
  stopsStreams = undefined,
} = {}) {
  const database = await openReadModels(join(context.folder, 'read.db'), log);
  const written: number[][] = [];
  const writtenToOthers: number[] = [];
  const faults: unknown[] = [];
  class Rows extends ReadModel {
    reads = [
      onEvery(tallies, ({ events, state }) => {
        for (const { amount } of events) this.sql.run('INSERT INTO rows VALUES (?)', amount);
        if (state.includes(failOnce) && faults.length === 0)
          throw new Sqlite.SqliteError('disk full', 'SQLITE_FULL');
        if (state.includes(unfit)) throw new TypeError('unfit');
        written.push(events.map(({ amount }) => amount));
        this.publish(state);
      }),
    ];
    all = () => this.sql.column('SELECT amount FROM rows');
  }
  class Others extends ReadModel {
    reads = [
      onEvery(tallies, ({ events }) => {
        for (const { amount } of events) this.sql.run('INSERT INTO others VALUES (?)', amount);
        writtenToOthers.push(...events.map(({ amount }) => amount));
      }),
    ];
    all = () => this.sql.column('SELECT amount FROM others');
  }
  const classes = new Map([
    [Tallies, { name: 'tallies', version: statesVersion }],
    [Rows, { name: 'rows', version, tables: 'CREATE TABLE rows (amount)', stopsStreams }],
    [Others, { name: 'others', version: 1, tables: 'CREATE TABLE others (amount)' }],
  ]);
  const runner = new Projector(log, database, { error: (fault) => faults.push(fault), info() {} }, classes);
  const published: number[][] = [];
  const { changes, status, all: rows } = runner.get(Rows);
  changes.subscribe({ next: (state) => published.push(state), error() {} });
  await runner.start();
  const stop = () => runner.stop().then(() => database.close());
  const rebuilt = () => until(() => status.state !== 'rebuilding');
  const others = runner.get(Others).all;
  return {
    runner,
    projection: runner.get(Tallies),
    rows,
    others,
    written,
    writtenToOthers,
    published,
    faults,
    rebuilt,
    stop,
  };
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
  const { projection, rows, published, stop } = await project({ unfit: 13, stopsStreams: true });
  expect(rows()).toEqual([1, 4]);
  expect(published).toEqual([[1], [4]]);
  await expect(
    new CommandLoop(context.log, tallies, projection).execute('a', metadata, add(5)),
  ).rejects.toThrow('Revision 2 of stream tally-a ends a decision that the read models cannot hold');
  await stop();
});

it('rebuilds alone when its version changes, and refuses its readers until it has caught up', async () => {
  await write(1);
  await (await project()).stop();
  const { written, writtenToOthers, rows, others, rebuilt, stop } = await project({ version: 2 });
  expect(rows).toThrow('The rows projection is being rebuilt.');
  expect(others()).toEqual([1]);
  await rebuilt();
  expect([written, writtenToOthers]).toEqual([[[1]], []]);
  expect(rows()).toEqual([1]);
  await stop();
});

it('catches up with the others while events keep coming, missing none and repeating none', async () => {
  const loop = new CommandLoop(context.log, tallies, noSnapshots);
  let count = 0;
  const next = () => loop.execute(`stream-${count % 7}`, metadata, add(count++));
  while (count < 1500) await next();
  await (await project()).stop();
  const { runner, rows, others, stop } = await project({ version: 2 });
  const isRebuilding = () => runner.projections.some(({ status }) => status.state === 'rebuilding');
  expect(isRebuilding()).toBe(true);
  while (isRebuilding()) await next();
  await next();
  await runner.reachHead();
  expect(rows()).toEqual([...Array(count).keys()]);
  expect(others()).toEqual(rows());
  await stop();
});

it('stops alone when it throws, and goes on from there once it is mended', async () => {
  await write(1);
  const broken = await project({ unfit: 13 });
  await write(13);
  await write(2);
  await broken.runner.reachHead();
  expect(broken.rows).toThrow('The rows projection has stopped on an error.');
  expect(broken.others()).toEqual([1, 13, 2]);
  expect(broken.projection.find('a')).toEqual([1, 13, 2]);
  expect(broken.faults).toMatchObject([{ projection: 'rows', err: { message: 'unfit' } }]);
  await broken.stop();

  const still = await project({ unfit: 13 });
  await still.rebuilt();
  expect(still.rows).toThrow('has stopped');
  await still.stop();

  const { rows, written, rebuilt, stop } = await project();
  await rebuilt();
  expect([written, rows()]).toEqual([
    [[13], [2]],
    [1, 13, 2],
  ]);
  await stop();
});

it('folds the states again before it starts, when their version changes', async () => {
  await write(...Array(101).keys());
  const first = await project();
  first.runner.database.exec(`UPDATE snapshots SET folded = json_set(folded, '$.state', 'an older shape')`);
  await first.stop();
  const { projection, written, stop } = await project({ statesVersion: 2 });
  expect([projection.find('a'), written]).toEqual([[...Array(101).keys()], []]);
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
