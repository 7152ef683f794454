import { hold, say, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { Browsers, describeInChromium, type Visitor } from './visitor.js';

describeInChromium('what a person types in the cockpit', () => {
  const stage = new Stage();
  const browsers = new Browsers();
  const row = (visitor: Visitor, list: string, text: string) =>
    visitor.labelled(list).getByRole('listitem').filter({ hasText: text });
  const holds = (field, text: string) => until(async () => (await field.inputValue()) === text, text);
  const texts = ({ state }) => state.drafts.map(({ text }) => text).sort();
  const stored = (visitor: Visitor) =>
    visitor.page.evaluate<string>(`new Promise((resolve) => {
      indexedDB.open('keyval-store').onsuccess = ({ target }) => {
        target.result.transaction('keyval').objectStore('keyval').getAllKeys().onsuccess = ({ target }) =>
          resolve(JSON.stringify([localStorage, sessionStorage, target.result]));
      };
    })`);

  /** The browser has control, and `session` watches. Its sockets lose, in silence, the frames that `network` says. */
  async function inControl() {
    const { id, owner, session } = await stage.conversation('claude-code');
    const visitor = await browsers.signIn(owner);
    const network = { loses: 'nothing' };
    await visitor.page.routeWebSocket('**/ws', (browser) => {
      const server = browser.connectToServer();
      browser.onMessage((frame) => network.loses === 'requests' || server.send(frame));
      server.onMessage((frame) => network.loses === 'replies' || browser.send(frame));
    });
    await visitor.go(`/conversations/${id}`);
    await visitor.press('Continue here');
    await session.until(({ status }) => status === 'superseded');
    await visitor.button('Continue here').waitFor({ state: 'detached' });
    const reload = async () => {
      await visitor.page.goto('about:blank');
      network.loses = 'nothing';
      await visitor.page.goBack();
    };
    return { id, owner, visitor, network, reload, session: await owner.attach(id) };
  }

  it('is shown as sending while the network is down, and is kept once, unsent, over a reload', async () => {
    const { visitor, network, reload, session } = await inControl();
    network.loses = 'replies';
    await visitor.send('Arrived unanswered');
    await session.until(({ drafts }) => drafts.length === 1);
    network.loses = 'requests';
    await visitor.send('Never left');
    await visitor.composer.fill('Half a thought');
    await visitor.sees('Sending', row(visitor, 'Not sent', 'Never left'));
    await visitor.inspect('sending');

    await reload();
    await holds(visitor.composer, 'Half a thought');
    await visitor.sees('Draft saved');
    await visitor.sees('Draft', row(visitor, 'Not sent', 'Arrived unanswered'));
    await visitor.press('Send this', row(visitor, 'Not sent', 'Never left'));
    await session.until(() => said(session, 'user').length > 0);
    expect([said(session, 'user'), texts(session)]).toEqual([
      ['Never left'],
      ['Arrived unanswered', 'Half a thought'],
    ]);
    expect(await stored(visitor)).not.toMatch(/Arrived|Never|Half/);
  });

  it('keeps an attached file over a reload, in a new tab, and when the conversation is left', async () => {
    const { id, visitor, network, reload, session } = await inControl();
    const attach = (name: string, size = 600_000) =>
      visitor.page
        .locator('input[type=file]')
        .setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.alloc(size, name) });
    const attached = (count: number) =>
      session.until(({ drafts }) => drafts[0]?.attachments.length === count);

    network.loses = 'requests';
    await attach('first.txt');
    await reload();
    await attached(1);

    await attach('second.txt', 5_000_000);
    await visitor.page.getByRole('link', { name: 'Tasks' }).click();
    await attached(2);

    await visitor.page.goBack();
    await visitor.sees('second.txt');
    network.loses = 'requests';
    await visitor.composer.fill('Three files');
    await attach('third.txt');
    const tab = await visitor.page.context().newPage();
    await visitor.page.close();
    await tab.goto(`${stage.server.url}/cockpit/conversations/${id}`);
    await attached(3);
    expect(texts(session)).toEqual(['Three files']);
  });

  it('runs a queued prompt only once its edit is saved, and never one that was cancelled', async () => {
    const { visitor, reload, session } = await inControl();
    const [first, second] = [hold(), hold()];
    await visitor.send(stage.model.prompt(say('Busy', first)));
    await visitor.send('Old words', 'Queue');
    await visitor.press('Edit', row(visitor, 'Queue', 'Old words'));
    const edited = stage.model.prompt(say('Busy again', second));
    await visitor.labelled('Text').fill(edited);
    first.release();
    await session.until(({ queue }) => queue.length === 1);
    await visitor.inspect('editing');
    await visitor.page.keyboard.press('Escape');
    await reload();
    await visitor.sees('Waits for an edit');
    await visitor.inspect('held');
    await visitor.press('Edit', row(visitor, 'Queue', 'Old words'));
    await holds(visitor.labelled('Text'), edited);
    await visitor.press('Save');
    await visitor.sees('Busy again');

    for (const text of ['Unwanted', 'One', 'Two']) await visitor.send(text, 'Queue');
    await visitor.press('Cancel', row(visitor, 'Queue', 'Unwanted'));
    await row(visitor, 'Queue', 'Two').waitFor();
    await visitor.press('Interrupt');
    await visitor.press('Send all 2 again, in order');
    await session.until(() => said(session, 'user').at(-1) === 'Two');
    expect([said(session, 'user').slice(1), texts(session)]).toEqual([[edited, 'One', 'Two'], ['Unwanted']]);
  });

  it("keeps a denial's reason through a takeover, and as a draft once another has answered", async () => {
    const { id, visitor, session } = await inControl();
    const { session: other } = await stage.join(id);
    await visitor.send(stage.model.prompt(shell('touch made')));
    await visitor.press('Deny and explain');
    const reason = visitor.labelled('What should the agent do instead?');
    await reason.fill('Use the');
    await other.takeOver();
    await visitor.sees('You do not have control.');
    await visitor.page.keyboard.type(' other file');
    await other.deny(await other.until(({ approvals }) => approvals[0]));
    await visitor.sees('This call no longer waits for an answer.');
    await visitor.inspect('too-late');
    await visitor.page.keyboard.press('Escape');
    await visitor.sees('Draft', row(visitor, 'Not sent', 'Use the other file'));
    await session.until(({ drafts }) => drafts.length > 0);
    expect(texts(session)).toEqual(['Use the other file']);
  });

  it('keeps both texts of two tabs, and wakes no agent that was stopped while a prompt was on its way', async () => {
    const { id, visitor, network, session } = await inControl();
    await visitor.composer.fill('Shared');
    await visitor.sees('Draft saved');
    const tab = await visitor.page.context().newPage();
    await tab.goto(visitor.page.url());
    const composer = tab.getByRole('textbox', { name: 'Prompt' });
    await holds(composer, 'Shared');

    network.loses = 'requests';
    await visitor.send('Shared, then mine');
    await composer.fill('Shared, then the other');
    await session.until(({ drafts }) => drafts[0].text.endsWith('other'));
    const { session: other } = await stage.join(id);
    await other.takeOver();
    await other.forceStop();
    network.loses = 'nothing';
    await visitor.page.evaluate(`dispatchEvent(new Event('online'))`);

    await holds(visitor.composer, 'Shared, then mine');
    await session.until(({ drafts }) => drafts.length === 2);
    expect([texts(session), session.state.binding.state]).toEqual([
      ['Shared, then mine', 'Shared, then the other'],
      'stopped',
    ]);
  });

  it('keeps a form through Escape and a reload, until it is discarded', async () => {
    const visitor = await browsers.signIn(await stage.person(), '/tasks');
    await visitor.press('New task');
    await visitor.labelled('Prompt').fill('A long brief');
    await visitor.labelled('Run by').selectOption('api');
    await visitor.page.keyboard.press('Escape');
    await visitor.page.reload();
    await visitor.press('New task');
    await holds(visitor.labelled('Prompt'), 'A long brief');
    await holds(visitor.labelled('Run by'), 'api');
    await visitor.press('Discard');
    await visitor.press('New task');
    await holds(visitor.labelled('Prompt'), '');
  });

  it.each(['signs out', 'is revoked', 'gives way to another'])(
    'is deleted when the person %s',
    async (ending) => {
      const { owner, visitor, network } = await inControl();
      network.loses = 'requests';
      await visitor.composer.fill('Private words');
      await visitor.page.locator('input[type=file]').setInputFiles('package.json');
      await until(async () => /Private words.*\["decklog/.test(await stored(visitor)));

      if (ending === 'signs out') await visitor.choose(`${owner.id} member`, 'Sign out');
      else if (ending === 'is revoked') {
        const browser = (await owner.listTokens(owner.id)).find(({ type }) => type === 'browser');
        await owner.revokeToken(owner.id, browser.id);
      } else await visitor.page.goto((await (await stage.person()).createSignInLink()).url);
      await visitor.sees(ending === 'gives way to another' ? 'Nothing here yet.' : 'Sign in to Decklog');
      // The page may load anew while it is asked.
      const left = await until(async () => {
        const kept = await stored(visitor).catch(() => owner.id);
        return !kept.includes(owner.id) && kept;
      });
      expect(left).not.toContain('Private');
    },
  );
});
