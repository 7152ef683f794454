import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { lastValueFrom, toArray } from 'rxjs';
import { Stage } from '../support/stage.js';
import { body, call, completed, created, line, reporting, started } from './reports.js';

const stage = new Stage();
const admin = () => ({ url: stage.server.url, token: stage.admin.token });

const name = fc.constantFrom('a', 'b');
const anyEvent = fc.oneof(
  fc.string().map(line),
  name.map((name) => body('step.started', { name, title: name })),
  fc.record({ name, ok: fc.boolean() }).map((data) => body('step.completed', data)),
  fc.nat(9).map((current) => body('progress', { current })),
  name.map((code) => body('diagnostic', { severity: 'info', code, summary: code })),
  fc.constantFrom(started, started, body('cancelling', { by: 'me' }), body('cancelled'), completed(1)),
);
const anyHistory = fc
  .array(anyEvent, { minLength: 5, maxLength: 30, size: 'max' })
  .map((events) => [created, started, ...events, completed(2)]);
/** Any stretches in any order: so some are lost, some repeated, and some come early. */
const anyDeliveries = fc.array(fc.record({ from: fc.nat(30), count: fc.nat(12) }), { maxLength: 8 });

async function outcomeOf(one: ReturnType<typeof reporting>) {
  return JSON.stringify([await one.view(), await one.history()]).replaceAll(one.id, 'ID');
}

function sameAsClean(
  numRuns: number,
  interfere: (sending: Promise<unknown>, turn: number) => Promise<unknown>,
) {
  const property = fc.asyncProperty(anyHistory, anyDeliveries, async (events, deliveries) => {
    const [clean, rough] = [reporting(admin()), reporting(admin())];
    await clean.send(1, events);
    await rough.send(1, events.slice(0, 2));
    for (const [turn, { from, count }] of [{ from: 2, count: 3 }, ...deliveries].entries())
      await interfere(rough.send(from + 1, events.slice(from, from + count)), turn);
    const { through } = await rough.send();
    await rough.send(through + 1, events.slice(through));
    expect(await outcomeOf(rough)).toBe(await outcomeOf(clean));
  });
  return fc.assert(property, { seed: 4, numRuns, endOnFailure: true });
}

it('ends in the same view when reports are lost, repeated and reordered', () =>
  sameAsClean(40, (sending) => sending));

it('ends in the same view when a kill cuts a report', () =>
  sameAsClean(2, async (sending, turn) => {
    if (turn > 0) return sending;
    await Promise.allSettled([sending, delay(3).then(() => stage.server.kill())]);
    await stage.server.restart();
  }));

it('does not count its own downtime as silence, and a follower resumes', async () => {
  const one = reporting(admin(), {}, { 'decklog-silence-seconds': '4' });
  await one.send(2, [started]);
  const followed = lastValueFrom(stage.admin.followExecution(one.id).pipe(toArray()));
  await stage.server.kill();
  await delay(4000);
  await stage.server.restart();
  await delay(600);
  expect((await one.send(3, [completed()])).execution.state).toBe('succeeded');
  expect((await followed).map(({ sequence }) => sequence)).toEqual([1, 2, 3]);
});

it('takes no report without a token', async () => {
  expect((await reporting({ url: stage.server.url }).send()).status).toBe(401);
});

describe('verifying the log', () => {
  async function verify() {
    const { id, ...view } = await call(admin(), '/start', { capability: 'audit.verify' });
    expect(view).toMatchObject({ state: 'queued', last_sequence: 2 });
    await lastValueFrom(stage.admin.followExecution(id));
    return stage.admin.getExecution(id);
  }

  it('is for admins, and passes a sound log', async () => {
    await expect((await stage.person()).startExecution('audit.verify')).rejects.toMatchObject({
      code: 'forbidden',
    });
    const { state, output, progress } = await verify();
    expect([state, output]).toMatchObject([
      'succeeded',
      { events: progress?.total, streams: expect.any(Number) },
    ]);
  });

  it('names the stream whose payload was changed', async () => {
    const one = reporting(admin());
    await one.send(2, [started, line('the truth'), completed()]);
    await stage.server.stop();
    const log = new Database(join(stage.server.data, 'store', 'log.db'));
    for (const trigger of log.prepare("SELECT name FROM sqlite_master WHERE type = 'trigger'").pluck().all())
      log.exec(`DROP TRIGGER ${trigger}`);
    log.exec("UPDATE events SET data = replace(data, 'the truth', 'a lie')");
    log.close();
    await stage.server.restart();
    expect(await verify()).toMatchObject({
      state: 'failed',
      error: { code: 'chain_broken' },
      diagnostics: [{ summary: expect.stringContaining(one.id) }],
    });
  });
});
