import { HostProcess } from '../hosts/host-process.js';
import { DUMMY_KEY } from '../support/harnesses.js';
import { Stage } from '../support/stage.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('the screens', () => {
  const stage = new Stage({ env: { ANTHROPIC_API_KEY: '' } });
  const browsers = new Browsers();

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

    // A rebuild of so short a log is over before a browser can ask, so its answers are given here.
    const error = { code: 'unavailable', message: 'The executions projection is being rebuilt.' };
    await page.route('**/api/v1/executions/**', (route) => route.fulfill({ status: 503, json: { error } }));
    await page.route(/api\/v1\/executions(\?|$)/, (route) => route.fulfill({ status: 503, json: { error } }));
    await visitor.sees('This may be out of date');
    await visitor.inspect('out-of-date');
    const build = stage.admin.report({ capability: 'build', title: 'Nightly build' });
    await build.complete();
    await visitor.go(`/executions/${build.id}`);
    await visitor.sees(error.message);
    expect(await page.getByText('out of reach').count()).toBe(0);
    await page.unrouteAll();
    await visitor.sees('Finished');

    await open('People');
    await visitor.sees((await stage.person()).id);
    await visitor.go('/audit?from=2020-01-02');
    await open('Audit');
    await page.waitForURL('**/audit');
    expect(await visitor.labelled('From').inputValue()).toBe('');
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
