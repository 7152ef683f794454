import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Entry, StreamLine } from '../../libs/contracts/index.js';
import { chainFault, EMPTY_CHAIN, headAt, type StoredEvent } from '../../libs/event-log/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { allEvents } from '../support/history.js';
import { hold, say, shell, think } from '../support/scripted-model.js';
import { LOG_ADAPTERS, said, Stage, type Person } from '../support/stage.js';

async function allEntries(person: Person, conversation: string): Promise<Entry[]> {
  let page = await person.getPage(conversation, { limit: 2 });
  const entries = page.entries;
  while (page.nextCursor) {
    page = await person.getPage(conversation, { limit: 2, cursor: page.nextCursor });
    entries.unshift(...page.entries);
  }
  return entries;
}

describe.each(LOG_ADAPTERS)('on %s', (log) => {
  const stage = new Stage({ log });

  describeOnHarness(log === 'sqlite' ? 'pi' : 'claude-code', 'the main job', (harness) => {
    it('streams, asks for approval, pages, and replays the same history after a kill', async () => {
      const { server, model } = stage;
      const { id, owner, session } = await stage.conversation(harness);
      const file = `${harness}.txt`;
      const midway = hold();
      const prompt = model.prompt(
        think('A file is wanted.'),
        say('I will ', midway, 'write it.'),
        shell(`echo hello | tee ${file}`),
        say('Written.'),
      );

      const sent = await session.send(prompt);
      await session.until(() => said(session, 'assistant')[0]?.endsWith('I will '));
      const late = await stage.join(id, ['observe']);
      expect(said(late.session, 'assistant')).toEqual(['A file is wanted.I will ']);
      midway.release();

      const approval = await session.until(({ approvals }) => approvals[0]);
      expect(approval.intentDisplay.text).toContain(`tee ${file}`);
      expect(existsSync(join(server.workspace, file))).toBe(false);
      await session.approve(approval);
      expect(await sent.ended).toMatchObject({ state: 'finished', reasonCode: null });
      expect(readFileSync(join(server.workspace, file), 'utf8')).toBe('hello\n');

      const receipts = owner.log.records('receipt').filter(({ request }) => request === sent.request);
      expect(receipts.map(({ state }) => state)).toEqual([
        'queued',
        'dispatched',
        'acknowledged',
        'working',
        'finished',
      ]);
      const usage = await owner.getUsage(id);
      expect(usage).toMatchObject({ inputTokens: 2000, outputTokens: 200 });
      expect(usage.costUsd).toBeGreaterThan(0);

      const entries = await allEntries(owner, id);
      expect(entries.map(({ role, content }) => [role, ...content.map(({ type }) => type)])).toEqual([
        ['user', 'text'],
        ['assistant', 'thinking', 'text', 'tool-call'],
        ['tool', 'tool-result'],
        ['assistant', 'text'],
      ]);
      expect(entries.map(({ parent }) => parent)).toEqual([
        null,
        ...entries.slice(0, -1).map((entry) => entry.id),
      ]);
      await late.session.until(() => said(late.session, 'assistant')[1] === 'Written.');
      expect(said(late.session, 'user')).toEqual([prompt]);
      expect(said(late.session, 'tool')[0]).toContain('hello');

      await session.until(() => owner.log.records('event').at(-1)?.type === 'run-settled');
      const live = owner.log.records('event');
      await server.kill();
      const store = join(server.data, 'store');
      for (const name of readdirSync(store).filter((name) => name.startsWith('read-models')))
        rmSync(join(store, name));
      await server.restart();

      await session.until(({ binding }) => binding?.state === 'stopped');
      expect(await allEntries(owner, id)).toEqual(entries);
      const replayed = await allEvents(server.url, owner.token, id);
      expect(replayed.slice(0, live.length)).toEqual(live);
      expect(replayed.map(({ sequence }) => sequence)).toEqual(replayed.map((_, index) => index + 1));
      expect(await owner.getUsage(id)).toEqual(usage);
      expect(model.deliveries(prompt)).toBe(1);

      const lines: StreamLine[] = [];
      for await (const line of stage.admin.readStream(`conversation-${id}`)) lines.push(line);
      let head = EMPTY_CHAIN;
      for (const {
        metadata: { id, ...metadata },
        ...line
      } of lines) {
        const event = { ...line, id, metadata } as unknown as StoredEvent;
        expect(chainFault(head, event)).toBeUndefined();
        head = headAt(event);
      }
      expect(lines.find(({ type }) => type === 'decision-answered')?.metadata.actor).toBe(owner.id);
    });
  });
});
