import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { pino } from 'pino';
import { Spool } from './spool.js';

const folder = mkdtempSync(join(tmpdir(), 'decklog-spool-'));
afterAll(() => rmSync(folder, { recursive: true }));

const open = (name: string) => new Spool(join(folder, name), 10, () => undefined, pino({ level: 'silent' }));

it('holds a writer back once it is full, and drops nothing', async () => {
  const spool = open('full');
  const written = [];
  const adding = ['first', 'second', 'third'].map((entry) =>
    spool.add(entry).then(() => written.push(entry)),
  );
  await adding[1];
  const { entries, through } = spool.oldest()!;
  expect([entries, written]).toEqual(Array(2).fill(['first', 'second']));

  spool.remove(through);
  await adding[2];
  expect(spool.oldest()!.entries).toEqual(['third']);
  spool.close();
});

it('goes on past entries that the disk will not let it delete, and makes room once it will', async () => {
  const spool = open('stuck');
  await spool.add('more than ten bytes');
  const other = new Database(join(folder, 'stuck'));
  other.exec(
    "CREATE TRIGGER no_room BEFORE DELETE ON entries BEGIN SELECT raise(ABORT, 'disk is full'); END",
  );
  spool.remove(spool.end);
  expect([spool.end, spool.oldest()]).toEqual([0, undefined]);

  const adding = spool.add('later');
  other.exec('DROP TRIGGER no_room').close();
  await adding;
  expect(spool.oldest()!.entries).toEqual(['later']);
  spool.close();
});

it('keeps its entries, and counts them against the bound, when it is opened again', async () => {
  const earlier = open('kept');
  await earlier.add('more than ten bytes');
  earlier.close();

  const spool = open('kept');
  void spool.add('later');
  expect(spool.oldest()!.entries).toEqual(['more than ten bytes']);
  spool.close();
});
