import { join } from 'node:path';
import Database from 'better-sqlite3';
import { CLOSE_CODES, textOf } from '../../libs/contracts/index.js';
import { canRunPi } from '../support/harnesses.js';
import { allEvents } from '../support/history.js';
import { say } from '../support/scripted-model.js';
import type { ServerProcess } from '../support/server-process.js';
import { until } from '../support/until.js';
import { RawSocket } from '../support/validated-client.js';
import { payload } from '../tasks/task-stage.js';
import { Cluster } from './cluster.js';
import { Contest, SPEECH } from './contest.js';

const cluster = new Cluster();
let contests: Contest[];

beforeAll(async () => {
  contests = await Promise.all([
    Contest.start(cluster, cluster.hosts[0], canRunPi() ? 'pi' : 'claude-code'),
    Contest.start(cluster, cluster.hosts[1], 'claude-code'),
  ]);
});

const begin = () => Promise.all(contests.map((contest) => contest.begin()));
const release = () => contests.forEach((contest) => contest.release());
const links = () => cluster.hosts.flatMap((host) => host.links);

async function eventsOf(conversation: string, server = 0) {
  const facts = [];
  for await (const line of cluster.admins[server].readStream(`conversation-${conversation}`))
    facts.push(line);
  return facts;
}

async function killServer(index: number): Promise<void> {
  await begin();
  release();
  await cluster.servers[index].kill();
  // The turns end while it is dead, so its hosts have gone to the other.
  await Promise.all(
    contests.map(({ sessions }) => sessions[1 - index].until(({ queue }) => queue.length === 0)),
  );
  await cluster.servers[index].restart();
}

const FAULTS: Record<string, () => Promise<void>> = {
  async 'the answers to appends are lost'() {
    await begin();
    release();
    await cluster.loseAppendAnswers();
  },
  'the first server is killed': () => killServer(0),
  async 'the hosts take their prompts, but their word of it is lost'() {
    const deafen = ({ links }) => links.forEach((link) => link.lose('to-server'));
    await Promise.all(contests.map((contest) => contest.begin(() => deafen(contest.host))));
    for (const link of links()) link.cut();
    release();
  },
  async "the hosts' output is stored, but the acknowledgements are lost"() {
    await begin();
    await until(() => cluster.hosts.every((host) => !host.hasSpooled('observation')));
    const heard = () => contests.map(({ sessions }) => sessions[0].state.transcript.sequence);
    const earlier = heard();
    for (const link of links()) link.lose('to-client');
    release();
    await until(() => heard().every((sequence, index) => sequence > earlier[index]));
    for (const link of links()) link.cut();
  },
  async "the log's leader changes"() {
    await begin();
    release();
    await cluster.changeLeader();
  },
  'the second server is killed': () => killServer(1),
  async 'the server of both hosts freezes, is given up for dead, and thaws'() {
    await begin();
    const { pid } = cluster.servers[0];
    process.kill(pid!, 'SIGSTOP');
    release();
    const hasMovedOn = ({ queue, connections }) =>
      queue.length === 0 && connections.some(({ state }) => state === 'disconnected');
    await until(() => contests.every(({ sessions }) => hasMovedOn(sessions[1].state))).finally(() =>
      process.kill(pid!, 'SIGCONT'),
    );
    const isWhole = ({ connections }) => connections.every(({ state }) => state === 'connected');
    await Promise.all(contests.map(({ sessions }) => sessions[1].until(isWhole)));
  },
};

it.each(Object.entries(FAULTS))(
  'finishes every turn when %s',
  async (_name, fault) => {
    const writing = contests.map((contest) => contest.keepWriting());
    try {
      await fault();
      await Promise.all(contests.map((contest) => contest.finish()));
    } finally {
      await Promise.all(writing.map((stop) => stop()));
    }
  },
  240_000,
);

describe('the history of those faults', () => {
  it('has each acknowledged request once', async () => {
    for (const { id, people } of contests) {
      const stored = (await eventsOf(id)).filter(({ type }) => type === 'request-admitted');
      const receipts = people.flatMap(({ log }) =>
        log.frames.flatMap(({ event, data }) => (event === 'reply' ? [data] : [])),
      );
      const acknowledged = receipts.filter(({ receipt, clientRequest }) => receipt.request !== clientRequest);
      expect(acknowledged.length).toBeGreaterThan(30);
      expect(stored.map(({ data }) => data.request).sort()).toEqual(
        [...new Set(acknowledged.map(({ receipt }) => receipt.request))].sort(),
      );
    }
  });

  it('ran each prompt and tool call once, in one process, and has each word once', async () => {
    for (const { id, turns, toolRuns, people } of contests) {
      expect(turns.map(({ prompt }) => cluster.model.deliveries(prompt))).toEqual(
        Object.keys(FAULTS).map(() => 1),
      );
      expect(toolRuns).toEqual(turns.map((_, index) => `turn ${index}`));
      const events = await allEvents(cluster.servers[0].url, people[0].token, id);
      const streamed = events.filter(
        ({ role, updateMode }) => role === 'assistant' && updateMode === 'append',
      );
      expect(streamed.flatMap(({ content }) => content.map(textOf)).join('')).toBe(
        `${SPEECH}Done.`.repeat(turns.length),
      );
      expect(new Set(events.map(({ target }) => target.execution)).size).toBe(1);
      expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(['disconnected', 'reconciled']));
      for (const { log } of people) await until(() => log.records('event').length >= events.length);
      for (const { log } of people) expect(log.records('event').slice(0, events.length)).toEqual(events);
    }
  });

  it('never has two controllers', async () => {
    for (const { id, people } of contests) {
      const controllers = [null];
      const senders = [];
      for (const { type, data } of await eventsOf(id)) {
        if (type === 'control-transferred') expect(controllers.push(data.to)).toBe(data.generation);
        if (type === 'request-admitted' && data.command.operation === 'prompt')
          senders.push(data.connection === controllers.at(-1));
      }
      expect(senders).toEqual(Object.keys(FAULTS).map(() => true));
      expect(new Set(controllers).size).toBe(3);
      for (const binding of people.flatMap(({ log }) => log.records('binding')))
        expect(binding.controllerConnection).toBe(controllers[binding.controllerGeneration - 1]);
    }
  });

  it('gives both servers equal read models', async () => {
    const [first, second] = await until(() => {
      const both = cluster.servers.map(readModelsOf);
      return JSON.stringify(both[0].checkpoint) === JSON.stringify(both[1].checkpoint) && both;
    });
    expect(first.conversation_events.length).toBeGreaterThan(100);
    expect(first).toEqual(second);
  });
});

describe('any server', () => {
  it('shows the diff of any host', async () => {
    for (const { id, people } of contests)
      for (const person of people) expect(await person.checkouts.diff(id, 1)).toContain('+turn 0');
  });

  it('takes a task that either may work on, and has its check run once', async () => {
    const prompt = cluster.model.prompt(say(payload()));
    const checks = ['echo ran >> checks.log; cat checks.log'];
    const task = { title: 'A task', prompt, checks, seat: 'claude-code', workspace: cluster.hosts[0].name };
    const { id } = await cluster.admins[0].submitTask(task);
    const result = await until(async () => (await cluster.admins[1].getTask(id)).result);
    expect(result).toMatchObject({ status: 'completed', checks: [{ output: 'ran\n' }] });
    expect(cluster.model.deliveries(prompt)).toBe(1);
  });

  it('ends a grant that has expired, once', async () => {
    const [{ id, people }] = contests;
    const { id: actor } = await cluster.person(1, 'guest');
    const expiresAt = new Date(Date.now() + 2000).toISOString();
    await people[0].createGrant(id, { actor, capabilities: ['observe'], expiresAt });
    const expiries = async (server: number) =>
      (await eventsOf(id, server)).filter(({ type }) => type === 'grant-expired');
    await until(async () => (await expiries(0)).length > 0);
    expect(await expiries(1)).toHaveLength(1);
  });

  it('heeds a revocation that was made on the other', async () => {
    const [{ id, people, sessions }] = contests;
    const socket = await RawSocket.open({ url: cluster.servers[1].url, token: people[1].token });
    await people[0].revokeGrant(id, sessions[1].state.grant!.id);
    await sessions[1].until(({ status }) => status === 'revoked');

    const [token] = await cluster.admins[0].listTokens(people[1].id);
    await cluster.admins[0].revokeToken(people[1].id, token.id);
    await expect(people[1].listSeats()).rejects.toMatchObject({ code: 'unauthenticated' });
    expect(await socket.closed).toBe(CLOSE_CODES.tokenRevoked);
  });
});

/** Every row of every table, read in one transaction. */
function readModelsOf({ data }: ServerProcess): Record<string, string[]> {
  const database = new Database(join(data, 'store', 'read-models.db'), { readonly: true });
  const tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all();
  const rowsOf = (table) =>
    database
      .prepare(`SELECT * FROM "${table}"`)
      .all()
      .map((row) => JSON.stringify(row))
      .sort();
  const rows = database.transaction(() =>
    Object.fromEntries(tables.map((table) => [table, rowsOf(table)])),
  )();
  database.close();
  return rows;
}
