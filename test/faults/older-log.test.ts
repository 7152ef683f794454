import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { lastValueFrom } from 'rxjs';
import { EMPTY_CHAIN, NO_STREAM, openEventLog, seal } from '../../libs/event-log/index.js';
import { bytesOfLog, logPathOf } from '../compatibility/log/log-file.js';
import { harnessPids, isAlive } from '../e2e/harness-processes.js';
import { awaitingApproval, finishTurn } from '../e2e/scenes.js';
import { PROVENANCE, range } from '../event-log/sample-events.js';
import { line, reporting, started } from '../executions/reports.js';
import { usualOrAll } from '../support/matrix.js';
import { startRestorableStore, type RestorableStore } from '../support/restorable-store.js';
import { say } from '../support/scripted-model.js';
import { FAR_FUTURE, LOG_ADAPTERS, said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { decklog } from '../terminal/command-line.js';

const SECRET = 'hunter2-hunter2';
const DIVERGED = 'The log lacks events that Decklog has already seen';

// One installation goes through the loss and its acceptance, step by step.
describe.each(usualOrAll('eventstore', LOG_ADAPTERS))(
  'a log on %s that is put back from an older copy',
  (log) => {
    const env: Record<string, string> = {};
    let store: RestorableStore | undefined;
    beforeAll(async () => {
      store = log === 'eventstore' ? await startRestorableStore() : undefined;
      if (store) env.DECKLOG_EVENTSTORE_URL = store.url;
    });
    const stage = new Stage({ env, flags: ['--no-worker'] });
    afterAll(() => store?.stop());

    const listed = new Map<string, unknown>();
    let demoted, removed;
    let id, owner, session, guest, leaver, bystander, task, run, agent, cursors, lostConversation, following;

    const command = (...args: string[]) =>
      decklog(
        { PATH: process.env.PATH, HOME: stage.server.home, DECKLOG_DATA: stage.server.data, ...env },
        args,
      );
    const readiness = () =>
      fetch(`${stage.server.url}/readyz`).then(async (answer) => [answer.status, await answer.text()]);
    const ready = () => until(async () => (await readiness())[0] === 200);
    const storeFile = (name: string) => join(stage.server.data, 'store', name);
    const revokeAllOf = async ({ id: actor }) => {
      for (const token of await stage.admin.listTokens(actor)) await stage.admin.revokeToken(actor, token.id);
    };

    async function copyLog(): Promise<() => Promise<void>> {
      if (store) return store.copy();
      const file = logPathOf(stage.server);
      writeFileSync(`${file}.copy`, bytesOfLog(file));
      return async () => {
        for (const suffix of ['-wal', '-shm']) rmSync(file + suffix);
        renameSync(`${file}.copy`, file);
      };
    }

    it('is noticed: nothing is acknowledged, and the log and /readyz say why', async () => {
      const { admin, model, server } = stage;
      ({ id, owner, session } = await stage.conversation('claude-code'));
      await finishTurn(session, model.prompt(say(`The password is ${SECRET}.`)));
      [guest, leaver, bystander] = [await stage.person('guest'), await stage.person(), await stage.person()];
      const grant = await admin.createGrant(id, {
        actor: guest.id,
        capabilities: ['observe'],
        expiresAt: FAR_FUTURE,
      });
      task = await admin.submitTask({ title: 'Unwanted', prompt: 'Do it.', kind: 'api' });
      run = reporting({ url: server.url, token: server.adminToken });
      await run.send(2, [started]);
      const other = await stage.conversation('claude-code');
      const { approval, sent } = await awaitingApproval(stage, other.session);
      const rule = await other.owner.alwaysAllow(approval, 'workspace');
      await sent.ended;
      await other.session.forceStop();
      other.owner.close();
      [demoted, removed] = [await stage.person('admin'), await stage.person()];
      const putBack = await copyLog();
      await ready();

      await revokeAllOf(leaver);
      await admin.revokeGrant(id, grant.id);
      await admin.audit.withhold(SECRET);
      await admin.cancelTask(task.id);
      await run.send(3, [line('lost')]);
      await finishTurn(session, model.prompt(say('This answer is lost.')));
      await owner.revokeAllowRule(rule.id);
      await admin.updateActor(demoted.id, { role: 'guest' });
      await admin.removeActor(removed.id);
      lostConversation = (await owner.createConversation({ seat: 'claude-code', workspace: 'main' }))
        .conversation;
      following = owner.subscribe('catalogue').subscribe(({ id: item, value }) => listed.set(item, value));
      await until(() => listed.get(lostConversation));
      cursors = {
        list: (await owner.listConversations({ limit: 1 })).nextCursor,
        page: (await owner.getPage(id, { limit: 1 })).nextCursor,
        audit: (await admin.audit.listEntries({ limit: 1 })).nextCursor,
      };
      agent = await until(() => harnessPids(stage, session)[0]);

      await putBack();
      await until(async () => (await readiness())[1].toString().includes(DIVERGED));
      expect((await readiness())[0]).toBe(503);
      const refusal = { code: 'unavailable', message: expect.stringContaining(DIVERGED) };
      await expect(revokeAllOf(bystander)).rejects.toMatchObject(refusal);
      await expect(leaver.me()).rejects.toMatchObject(refusal);
      await until(() => server.stderr.includes('Every request is refused'));
    });

    it('is still refused when it has grown past what was seen, also by a start and a rebuild', async () => {
      await stage.server.stop();
      expect(isAlive(agent)).toBe(false);
      const other = await openEventLog({ eventStoreUrl: store?.url, file: storeFile('log.db') });
      const chunks = range(1000).map((offset) => ({
        type: 'chunk-stored',
        schemaVersion: 1,
        data: { base64: '', offset },
      }));
      const { events } = seal('blob-growth', EMPTY_CHAIN, chunks, PROVENANCE);
      const grown = await other.append('blob-growth', NO_STREAM, events).finally(() => other.close());
      const readModels = new Database(storeFile('read-models.db'));
      expect(grown).toBeGreaterThan(
        readModels.prepare<[], number>('SELECT position FROM checkpoint').pluck().get()!,
      );
      readModels.close();

      const before = readFileSync(storeFile('read-models.db'));
      await expect(stage.server.restart()).rejects.toThrow(/already seen.*\n.*decklog accept-log/);
      expect((await command('rebuild')).stderr).toContain(DIVERGED);
      const unconfirmed = await command('accept-log');
      expect(unconfirmed).toMatchObject({ code: 1, stderr: expect.stringContaining('Nothing was changed') });
      expect(unconfirmed.stdout).toMatch(/Tokens and links to revoke again +2\n/);
      expect(readFileSync(storeFile('read-models.db')).equals(before)).toBe(true);
    });

    it('is accepted by a command, which reports the loss and keeps its record', async () => {
      const { stdout } = await command('accept-log', '--yes', '--json');
      const { loss, keptIn } = JSON.parse(stdout);
      expect(loss.streams).toEqual(
        expect.arrayContaining([
          `actor-${leaver.id}`,
          `conversation-${id}`,
          `conversation-${lostConversation}`,
        ]),
      );
      expect(loss.streams).not.toContain(`actor-${bystander.id}`);
      expect(loss.auditEntries.map(({ action }) => action).slice(0, 5)).toEqual([
        'token',
        'grant-ended',
        'withholding',
        'cancel',
        'prompt',
      ]);
      expect(stdout).not.toContain(SECRET);
      expect(JSON.parse(readFileSync(join(keptIn, 'report.json'), 'utf8'))).toEqual(loss);
      expect(existsSync(join(keptIn, 'read-models.db'))).toBe(true);
      expect(JSON.parse((await command('accept-log', '--json')).stdout)).toEqual({
        loss: null,
        keptIn: null,
      });
      await stage.server.restart();
      await ready();
    });

    it('then allows nothing that the lost history had ended', async () => {
      const { admin } = stage;
      await expect(leaver.me()).rejects.toMatchObject({ code: 'unauthenticated' });
      await bystander.me();
      expect(await demoted.me()).toMatchObject({ role: 'guest' });
      expect(await admin.getRemoval(removed.id)).toMatchObject({ isRemoved: true });
      expect(await owner.listAllowRules()).toEqual([]);
      await expect(guest.getConversation(id)).rejects.toMatchObject({ code: 'not_found' });
      expect(JSON.stringify(await owner.getPage(id))).toContain('The password is [withheld]');
      expect((await admin.getTask(task.id)).state).toBe('cancelled');
      expect(await run.view()).toMatchObject({
        state: 'failed',
        error: { message: expect.stringContaining('older copy') },
      });
      expect((await admin.audit.listEntries({ action: 'loss' })).items).toMatchObject([
        { actor: 'decklog:operator' },
      ]);
    });

    it('expires cursors, and open clients start afresh by themselves', async () => {
      const expired = { code: 'cursor-expired' };
      await expect(owner.listConversations({ cursor: cursors.list })).rejects.toMatchObject(expired);
      await expect(owner.getPage(id, { cursor: cursors.page })).rejects.toMatchObject(expired);
      await expect(stage.admin.audit.listEntries({ cursor: cursors.audit })).rejects.toMatchObject(expired);
      const { nextCursor } = await stage.admin.audit.listEntries({ limit: 1 });
      expect((await stage.admin.audit.listEntries({ cursor: nextCursor! })).items).not.toEqual([]);

      await until(() => listed.get(lostConversation) === null && listed.get(id));
      following.unsubscribe();
      await session.until(() => said(session, 'notice').some((text) => text.includes('older copy')));
      expect(said(session, 'assistant')).toEqual(['The password is [withheld].']);
    });

    it('has stopped the agent, which can be resumed, and verifies', async () => {
      await session.until(({ status, binding }) => status === 'live' && binding?.state === 'stopped');
      await finishTurn(session, stage.model.prompt());
      const verification = await stage.admin.startExecution('audit.verify');
      await lastValueFrom(stage.admin.followExecution(verification.id));
      expect(await stage.admin.getExecution(verification.id)).toMatchObject({ state: 'succeeded' });
    });
  },
);
