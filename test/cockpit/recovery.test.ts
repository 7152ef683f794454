import { join } from 'node:path';
import Database from 'better-sqlite3';
import { HostProcess } from '../hosts/host-process.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { hold } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('the screens', () => {
  const stage = new Stage({ env: { ANTHROPIC_API_KEY: '' } });
  const browsers = new Browsers();
  const inReadModels = (sql: string) =>
    new Database(join(stage.server.data, 'store', 'read-models.db')).exec(sql).close();

  it('say what is not available, and recover by themselves, also when first opened in an outage', async () => {
    const visitor = await browsers.signIn(stage.admin);
    const { page } = visitor;
    const open = (name: string) => page.getByRole('navigation').getByRole('link', { name }).click();
    await visitor.sees('Not ready');
    await stage.server.restart({ ANTHROPIC_API_KEY: DUMMY_KEY });
    await visitor.button('Start claude-code in main').waitFor();

    const host = await HostProcess.start(stage.admin, [stage.server.url], stage.model.url);
    try {
      await open('Hosts');
      await visitor.sees(host.name);
    } finally {
      await host.dispose();
    }
    await visitor.sees('Not connected');
    await visitor.inspect('host-away');
    await visitor.press('Forget…');
    await visitor.press('Forget');
    await page.getByRole('heading', { name: host.name, exact: true }).waitFor({ state: 'detached' });

    await stage.server.stop();
    await open('Executions');
    await visitor.sees('The server does not answer.');
    await visitor.inspect('outage');
    await stage.server.restart();
    await visitor.sees('No executions yet');

    await open('Audit');
    await visitor.sees('issued');
    const stopping = ['inbox_items', 'audit_entries'];
    for (const table of stopping)
      inReadModels(
        `CREATE TRIGGER ${table}_bug BEFORE INSERT ON ${table} BEGIN SELECT RAISE(ABORT, 'a bug'); END`,
      );
    await stage.person();
    await stage.admin.report({ capability: 'build', title: 'Nightly build' }).fail({ message: 'It broke.' });
    await visitor.sees('This may be out of date');
    await visitor.sees('The inbox projection has stopped');
    await visitor.inspect('out-of-date');
    await visitor.go('/inbox');
    await visitor.sees('has stopped on an error', page.getByRole('region', { name: 'Inbox' }));
    for (const table of stopping) inReadModels(`DROP TRIGGER ${table}_bug`);
    await stage.server.restart();
    await visitor.sees('Nightly build');
    await page.getByRole('alert').waitFor({ state: 'detached' });

    await open('People');
    await visitor.sees((await stage.person()).id);
    await visitor.go('/audit?from=2020-01-02');
    await open('Audit');
    await page.waitForURL('**/audit');
    expect(await visitor.labelled('From').inputValue()).toBe('');
    await visitor.labelled('From').pressSequentially('02312020');
    await visitor.labelled('Actor').focus();
    expect(
      await visitor.labelled('From').evaluate((field) => [field.value, field.validity.badInput]),
    ).toEqual(['', false]);

    const slow = hold();
    await page.route('**/api/v1/executions?*', (route) => slow.wait().then(() => route.continue()));
    await open('Home');
    await visitor.sees('Loading…');
    slow.release();
    await visitor.sees('Nightly build', page.getByRole('region', { name: 'Needs you' }));
    await visitor.inspect('home');
    await page.goto(`${stage.server.url}/sign-in`);
    await visitor.inspect('broken-link');
  });

  it('keep their filters, the focus and what was discarded, and a member out of an admin’s', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    await owner.updateConversation(id, { title: 'Résumé retry bug' });
    const visitor = await browsers.signIn(owner, '/tasks');
    const { page } = visitor;
    await visitor.labelled('State').selectOption('Failed');
    await page.reload();
    await visitor.sees('No task is in that state');
    await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
    await page.locator('main:focus').waitFor();

    await visitor.press('New task');
    await visitor.labelled('Prompt').fill('A long brief');
    await visitor.inspect('new-task');
    await visitor.press('Discard');
    await visitor.press('Undo');
    await visitor.press('New task');
    expect(await visitor.labelled('Prompt').inputValue()).toBe('A long brief');

    await session.createDraft('Second thoughts');
    await session.createDraft('In the composer');
    await visitor.go(`/conversations/${id}`);
    await visitor.press('Discard');
    await visitor.sees('cannot be brought back');
    expect(session.state.drafts).toHaveLength(2);
    await visitor.press('Discard');
    await session.until(({ drafts }) => drafts.length === 1);
    await visitor.choose('More', 'Rename');
    await visitor.press('Close');
    await visitor.button('More').and(page.locator(':focus')).waitFor();
    await stage.person('service');
    await visitor.press('Share');
    await visitor.sees('Started this conversation');
    const people = (await owner.listActors()).filter(({ role }) => role !== 'service' && role !== 'host');
    expect(await visitor.labelled('Person').getByRole('option').count()).toBe(people.length);

    await owner.updateConversation(id, { archived: true });
    for (const path of ['/hosts', '/audit/withheld', '/people', '/people/admin']) {
      await visitor.go(path);
      await visitor.sees('This page is for admins');
    }
    await visitor.labelled('Find a conversation').fill('BUG resume');
    await visitor.sees('Archived', page.getByRole('link', { name: 'Résumé retry bug' }));
  });
});
