import { once } from 'node:events';
import { get } from 'node:http';
import { firstValueFrom, filter, lastValueFrom, toArray } from 'rxjs';
import WebSocket from 'ws';
import { say } from '../support/model-steps.js';
import { FAR_FUTURE, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { call, completed, line, reporting, started } from './reports.js';

const stage = new Stage({ flags: ['--open-loopback-executions'] });
const as = ({ token }: { token?: string }) => ({ url: stage.server.url, token });
const run = () => reporting(as(stage.admin));

function channel(query: string) {
  const headers = { authorization: `Bearer ${stage.admin.token}` };
  const socket = new WebSocket(`${stage.server.url.replace('http', 'ws')}/events${query}`, { headers });
  const frames: { type: string; sequence?: number; data?: object }[] = [];
  socket.on('message', (text) => frames.push(JSON.parse(String(text))));
  return { socket, frames };
}

it('lists by receipt, in pages, and shows a service only its own', async () => {
  const service = as(await stage.person('service'));
  const [first, second] = [reporting(service), reporting(service)];
  await first.send();
  await second.send(2, [started]);
  const page = await call(service, '?limit=1');
  expect(page).toMatchObject({
    count: 1,
    remembered: 2,
    active: 1,
    queued: 1,
    executions: [{ id: second.id }],
  });
  expect(await call(service, `?cursor=${page.nextCursor}`)).toMatchObject({
    executions: [{ id: first.id }],
    nextCursor: null,
  });
  expect((await call(service, '?state=queued')).executions).toMatchObject([{ id: first.id }]);
  expect((await call(service, '?colour=red')).status).toBe(400);
  expect((await call(service, '/report')).status).toBe(405);
  expect((await call(service, '/protocol')).event_types).toHaveLength(12);
});

it('lets a loopback caller reach only what such callers reported', async () => {
  const [local, other] = [reporting(as({})), run()];
  await other.send();
  expect((await local.send()).status).toBe(200);
  expect((await call(as({}), '')).executions).toMatchObject([{ id: local.id }]);
  expect((await call(as({}), '/cancel', { id: other.id })).status).toBe(404);
  expect((await call(as({}), '/start', { capability: 'audit.verify' })).status).toBe(401);
  expect((await call(as({}), '', undefined, { 'x-forwarded-for': '203.0.113.1' })).status).toBe(401);
  expect((await call(as({}), '', undefined, { origin: 'https://other.example' })).status).toBe(403);
  const [rebound] = await once(
    get(`${stage.server.url}/api/v1/executions`, { headers: { host: 'other.example' }, agent: false }),
    'response',
  );
  expect(rebound.resume().statusCode).toBe(403);
});

it('replays and then follows at /events, and a reader that pauses misses nothing', async () => {
  const one = run();
  await one.send(2, [started, line('old')]);
  const [named, all] = [channel(`?execution=${one.id}&after=1`), channel('')];
  await until(() => named.frames.length === 3 && all.frames.length > 0);
  expect(named.frames[0]).toMatchObject({ type: 'stream.ready', data: { scope: 'executions', replayed: 2 } });
  named.socket.pause();
  for (let batch = 0; batch < 15; batch++)
    await one.send(4 + 400 * batch, Array(400).fill(line('x'.repeat(1900))));
  await one.send(6004, [completed('x'.repeat(300_000))]);
  named.socket.resume();
  await until(() => [named, all].every(({ frames }) => frames.at(-1)?.sequence === 6004));
  expect(named.frames.slice(1).map(({ sequence }) => sequence)).toEqual(
    Array.from({ length: 6003 }, (_, n) => n + 2),
  );
  expect(all.frames[1]?.sequence).toBe(4);
  expect(named.frames.at(-1)?.data).toMatchObject({ output: { withheld: 'too_large' } });
  for (const { socket } of [named, all]) socket.terminate();
  expect(String(await once(channel('?colour=red').socket, 'error'))).toContain('400');
  expect((await fetch(`${stage.server.url}/events`)).status).toBe(426);
  expect(await lastValueFrom(stage.admin.followExecution(one.id, 6004).pipe(toArray()))).toEqual([]);
});

it("shows an agent's run, a step a turn, only to those who may observe", async () => {
  const { id: conversation, owner, session } = await stage.conversation('claude-code');
  await (
    await session.send(stage.model.prompt(say('Done.')))
  ).ended;
  const [agent] = (await owner.listExecutions({ capability: 'conversation.run' })).executions;
  const id = agent!.id;
  expect(agent).toMatchObject({ state: 'running', cancellable: false, steps: [{ state: 'completed' }] });
  await expect(stage.admin.getExecution(id)).rejects.toMatchObject({ code: 'not_found' });
  await expect(owner.cancelExecution(id)).rejects.toMatchObject({ code: 'refused' });
  expect((await reporting(as(owner), { id }).send()).status).toBe(422);

  const viewer = await stage.person('guest');
  const seen: unknown[] = [];
  const watching = viewer.subscribe('executions').subscribe(({ value }) => seen.push(value?.id ?? null));
  const grant = await owner.createGrant(conversation, {
    actor: viewer.id,
    capabilities: ['observe'],
    expiresAt: FAR_FUTURE,
  });
  await until(() => seen.length > 0);
  await owner.revokeGrant(conversation, grant.id);
  await until(() => seen.includes(null));
  watching.unsubscribe();
  expect([...new Set(seen)]).toEqual([id, null]);
  await session.forceStop();
  await firstValueFrom(
    owner.subscribe('executions', id).pipe(filter(({ value }) => value?.state === 'cancelled')),
  );
  expect(await owner.getExecution(id)).toMatchObject({
    conversation,
    started_by: owner.id,
    cancelled_by: owner.id,
  });
});

it("shows a reporter's steps, progress and diagnostics in the projection, and aborts its signal on cancel", async () => {
  const service = await stage.person('service');
  const reporter = service.report({ capability: 'deploy', title: 'Deploy', cancellable: true });
  await reporter.step('build', 'Build', () => reporter.log('one\r\ntwo\n'));
  reporter.progress({ current: 1.2, total: 2 });
  reporter.diagnostic({ severity: 'warning', code: 'slow', summary: 'The mirror is slow.' });
  const { value } = await firstValueFrom(
    stage.admin
      .subscribe('executions')
      .pipe(filter(({ id, value }) => id === reporter.id && !!value?.diagnostics)),
  );
  expect(value).toMatchObject({
    state: 'running',
    steps: [{ title: 'Build', state: 'completed' }],
    progress: { current: 1, total: 2 },
    last_sequence: 8,
  });
  await Promise.all([once(reporter.signal, 'abort'), stage.admin.cancelExecution(reporter.id)]);
  expect((await reporter.fail(reporter.signal.reason)).state).toBe('cancelled');
});
