import { awaitingApproval, finishTurn, loggedEvents, midSpeech } from '../e2e/scenes.js';
import {
  nodesOf,
  startDouble,
  startEventStore,
  throughLossyLink,
  type TestEventStore,
} from '../support/eventstore.js';
import { UNAVAILABLE } from '../support/eventstore/faults.js';
import type { LossyLink } from '../support/lossy-link.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { scrape } from './metrics.js';

const env = { DECKLOG_EVENTSTORE_URL: '' };
let store: TestEventStore, link: LossyLink;
beforeAll(async () => {
  store = await startEventStore();
  // A cluster's nodes tell clients their own addresses, so no link can be put in between.
  if (nodesOf(store.url).length > 1) store = await startDouble();
  ({ url: env.DECKLOG_EVENTSTORE_URL, link } = await throughLossyLink(store.url));
});
const stage = new Stage({ env });
afterAll(() => store.stop());

const statusOf = async (path: string, { server } = stage) => (await fetch(server.url + path)).status;
const ready = (on = stage) => until(async () => (await statusOf('/readyz', on)) === 200);

it('measures appends, sockets, queues and approvals', async () => {
  const { session } = await stage.conversation('pi');
  const { approval } = await awaitingApproval(stage, session);
  const waiting = await session.send(stage.model.prompt());
  await session.until(({ queue }) => queue.some(({ state }) => state === 'queued'));
  const busy = await scrape(stage.server);
  const load = { agents: 1, running_turns: 1, queued_prompts: 1, pending_approvals: 1 };
  expect(busy).toMatchObject({ ...load, log_up: 1, sockets: 1, connected_hosts: 1, queued_tasks: 0 });

  await session.approve(approval);
  await waiting.ended;
  await session.forceStop();
  await session.until(({ binding }) => binding?.state === 'stopped');
  const idle = await scrape(stage.server);
  expect(idle).toMatchObject({ agents: 0, running_turns: 0, queued_prompts: 0, pending_approvals: 0 });
  for (const part of ['count', 'sum']) {
    const sample = `append_duration_seconds_${part}{outcome="stored"}`;
    expect(idle[sample]).toBeGreaterThan(busy[sample]);
  }
  expect(await statusOf('/metrics')).toBe(401);
});

it('refuses commands while the log is away in mid-turn, and then goes on with nothing lost', async () => {
  const { id, session } = await stage.conversation('pi');
  const { prompt, sent, release } = await midSpeech(stage, session);
  link.sever();
  release();
  const nextPrompt = stage.model.prompt();
  const next = session.send(nextPrompt);

  expect([await statusOf('/readyz'), await statusOf('/healthz')]).toEqual([503, 200]);
  await until(async () => (await scrape(stage.server)).log_up === 0);
  const refused = await fetch(`${stage.server.url}/api/v1/actors`, {
    method: 'POST',
    headers: { authorization: `Bearer ${stage.admin.token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ id: 'late', role: 'guest' }),
  });
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '1']);
  expect(await refused.json()).toMatchObject({ error: { code: 'unavailable' } });
  expect(said(session, 'assistant')).toEqual(['Half']);

  link.mend();
  await ready();
  expect([(await sent.ended).state, (await (await next).ended).state]).toEqual(['finished', 'finished']);
  expect(said(session, 'assistant')).toEqual(['Half and the rest', 'Done.']);
  expect([prompt, nextPrompt].map((text) => stage.model.deliveries(text))).toEqual([1, 1]);
  expect(await loggedEvents(stage, id, 'prompt-queued')).toHaveLength(2);
  await stage.admin.createActor({ id: 'late', role: 'guest' });
  await finishTurn(session, stage.model.prompt());
});

describe('when only its subscription fails', () => {
  const env = { DECKLOG_EVENTSTORE_URL: '' };
  let store: TestEventStore;
  beforeAll(async () => void (env.DECKLOG_EVENTSTORE_URL = (store = await startDouble()).url));
  const stage = new Stage({ env });
  afterAll(() => store.stop());

  it('is not ready, and reports its lag, while the read models are behind', async () => {
    const double = store.double!;
    double.faults.inject('subscribe', { ending: UNAVAILABLE }, Infinity);
    double.stopMember(0);
    await double.startMember(0);
    await stage.admin.createActor({ id: 'unseen', role: 'guest' });

    expect(await statusOf('/readyz', stage)).toBe(503);
    await until(async () => (await scrape(stage.server)).projection_lag_seconds > 1);
    expect((await scrape(stage.server)).log_up).toBe(1);

    double.faults.clear();
    await ready(stage);
    await until(async () => (await scrape(stage.server)).projection_lag_seconds < 1);
    expect(await stage.admin.listActors()).toContainEqual({ id: 'unseen', role: 'guest' });
  });
});
