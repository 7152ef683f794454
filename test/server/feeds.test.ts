import fc from 'fast-check';
import { firstValueFrom } from 'rxjs';
import { controllerOf } from '../../libs/client/index.js';
import { allEvents } from '../support/history.js';
import { LossyLink } from '../support/lossy-link.js';
import { usualOrAll } from '../support/matrix.js';
import { hold, say, saySlowly, shell } from '../support/scripted-model.js';
import { LOG_ADAPTERS, said, Stage } from '../support/stage.js';
import { RawSocket, validatedClient } from '../support/validated-client.js';

const words = (count: number) => Array.from({ length: count }, (_, index) => `w${index}😀`).join(' ');

describe.each(usualOrAll('sqlite', LOG_ADAPTERS))('on %s', (log) => {
  const stage = new Stage({ log });

  it("gives a client that is cut off at random points, and across a kill, exactly the log's events", async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const { person } = await stage.join(id, ['observe']);
    // The first budget is enough to attach. Most of the others end in the middle of a frame.
    const budgets = [
      12_000,
      ...fc.sample(fc.noBias(fc.integer({ min: 200, max: 14_000 })), { seed: 7, numRuns: 5000 }),
    ];
    const proxy = await LossyLink.to(stage.server.url, () => budgets.shift() ?? Infinity);
    const client = validatedClient({ url: proxy.url, token: person.token, maxRetryDelayMs: 10 });
    const flaky = await client.attach(id);
    const from = flaky.state.transcript.sequence;

    const first = await session.send(
      stage.model.prompt(saySlowly(words(60), 30), shell('env echo ran'), say('Finished.')),
    );
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await first.ended;
    await session.send(stage.model.prompt(say('Cut ', hold(), 'short')));
    await session.until(() => said(session, 'assistant').at(-1) === 'Cut ');
    await stage.server.kill();
    await stage.server.restart();
    await session.until(({ binding }) => binding?.state === 'stopped');

    const events = await allEvents(stage.server.url, owner.token, id);
    await flaky.until(({ transcript }) => transcript.sequence === events.length);
    client.close();
    proxy.sever();
    expect(client.log.records('event')).toEqual(events.slice(from));
    expect(said(flaky, 'assistant')).toEqual([expect.stringContaining(words(60)), 'Finished.', 'Cut ']);
    expect(proxy.spent).toBeGreaterThan(5);
  });

  it('tells a crowd of each person and not of each connection, across a kill, until it is a small group again', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const many = await stage.join(id, ['observe']);
    const present = ({ connections }) =>
      connections.filter(({ state }) => state === 'connected').map(({ actor }) => actor);
    const sockets: RawSocket[] = [];
    for (let count = 1; count <= 70; count += 1) {
      sockets.push(await RawSocket.open({ url: stage.server.url, token: many.person.token }));
      sockets.at(-1)!.send('attach', { conversation: id });
      await sockets.at(-1)!.next('attached');
      if (count === 48)
        await session.until(({ connections, crowd }) => connections.length === 50 && crowd === null);
    }

    const late = await stage.join(id);
    const everyone = [owner.id, many.person.id, late.person.id];
    expect(present(late.session.state)).toEqual(everyone);
    expect(late.session.state.crowd).toBe(3);
    await session.until((state) => state.crowd === 3 && present(state).includes(late.person.id));
    expect(session.state.connections).toHaveLength(51);
    await late.session.takeOver();
    const { connection } = late.session.state;
    await session.until((state) => controllerOf(state)?.id === connection);

    await stage.server.kill();
    await stage.server.restart();
    await late.session.until(
      (state) => state.binding?.state === 'stopped' && present(state).length === 3 && state.crowd === 3,
    );
    expect(controllerOf(late.session.state)).toMatchObject({ id: connection, generation: 2 });
    expect(late.session.state.connection).toBe(connection);

    await owner.revokeGrant(id, many.session.state.grant!.id);
    await late.session.until(({ crowd }) => crowd === null);
    expect(late.session.state.connections.map(({ actor }) => actor).sort()).toEqual(
      [owner.id, late.person.id].sort(),
    );
  });

  it('lists by activity, title and running agent, and then feeds only what changes', async () => {
    const { id: first, owner, session } = await stage.conversation('claude-code');
    const { seat, workspace } = session.state.binding!.scope;
    const { conversation: second } = await owner.createConversation({
      seat,
      workspace,
      title: 'Café Qzxkwvjpmg',
    });
    await stage.admin.stopAgent(second);
    await (
      await session.send('One')
    ).ended;
    const ids = async (query) =>
      (await owner.listConversations(query)).items.map(({ conversation }) => conversation);
    expect(await ids({})).toEqual([second, first]);
    const {
      items,
      nextCursor: cursor,
      position,
    } = await owner.listConversations({ order: 'activity', limit: 1 });
    expect([items[0].conversation, ...(await ids({ order: 'activity', cursor }))]).toEqual([first, second]);
    expect(await ids({ running: true })).toEqual([first]);
    expect(await ids({ q: 'qzxk CAFE' })).toEqual([second]);

    await owner.updateConversation(first, { title: 'Renamed' });
    const change = await firstValueFrom(owner.subscribe('catalogue', undefined, { after: position }));
    expect(change.value?.title).toBe('Renamed');
    expect((await firstValueFrom(owner.subscribe('catalogue', second))).id).toBe(second);

    await stage.admin.audit.withhold('Qzxkwvjpmg');
    expect([await ids({ q: 'qzxk' }), await ids({ q: 'cafe' })]).toEqual([[], [second]]);
  });
});

describe('with a heap of 128 MB', () => {
  const stage = new Stage({ env: { NODE_OPTIONS: '--max-old-space-size=128' } });

  it('keeps serving others past stalled readers, which then catch up, and bounds pages in bytes', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const stalled = await Promise.all(
      Array.from({ length: 4 }, () => RawSocket.open({ url: stage.server.url, token: owner.token })),
    );
    for (const reader of stalled) {
      reader.send('attach', { conversation: id });
      await reader.next('attached');
      reader.socket.pause();
    }

    const answer = 'é'.repeat(1_500_000);
    for (let turn = 0; turn < 3; turn += 1) {
      expect((await (await session.send(stage.model.prompt(say(answer)))).ended).state).toBe('finished');
    }
    expect(said(session, 'assistant').filter((text) => text === answer)).toHaveLength(3);

    const page = await owner.getPage(id, { limit: 100 });
    expect(page.hasMore).toBe(true);
    expect(Buffer.byteLength(JSON.stringify(page))).toBeLessThan(1.1 * 1024 * 1024);

    const reader = stalled[0]!;
    const last = session.state.transcript.sequence;
    reader.socket.resume();
    await reader.next('record', (record) => record.kind === 'event' && record.sequence === last);
    const sequences = reader.log.records('event').map(({ sequence }) => sequence);
    expect(sequences).toEqual(sequences.map((_, index) => sequences[0]! + index));
  });
});
