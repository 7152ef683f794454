import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CAPABILITIES } from '../../libs/contracts/index.js';
import { hold, say, shell } from '../support/scripted-model.js';
import { FAR_FUTURE, said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { PHONE } from './chromium.js';
import { longConversation, TALKATIVE_SEAT } from './talkative/long-conversation.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('a conversation in the cockpit', () => {
  const stage = new Stage({ config: JSON.stringify({ seats: { 'claude-code': {}, ...TALKATIVE_SEAT } }) });
  const browsers = new Browsers();

  afterEach(() => void process.kill(stage.server.pid, 'SIGCONT'));

  /** The browser has control, and `session` watches. */
  async function inControl() {
    const { id, owner, session } = await stage.conversation('claude-code');
    const visitor = await browsers.signIn(owner, `/conversations/${id}`);
    const watcher = await owner.attach(id);
    await visitor.press('Continue here');
    await session.until(({ status }) => status === 'superseded');
    await visitor.button('Continue here').waitFor({ state: 'detached' });
    return { id, owner, visitor, session: watcher };
  }

  it('keeps control and the draft over a reload, and hands both to another device', async () => {
    const { id, owner, visitor: laptop, session } = await inControl();
    const { controllerGeneration } = session.state.binding;

    await laptop.composer.fill('Half a thought');
    await laptop.page.reload();
    await laptop.sees('Draft saved');
    expect(await laptop.composer.inputValue()).toBe('Half a thought');
    expect(await laptop.button('Continue here').count()).toBe(0);

    const phone = await browsers.signIn(owner, `/conversations/${id}`, PHONE);
    expect(await phone.composer.inputValue()).toBe('Half a thought');
    await phone.press('Continue here');
    await laptop.sees('You have control in another tab or device.');
    await phone.button('Continue here').waitFor({ state: 'detached' });
    await phone.send('A whole thought');
    await laptop.sees('A whole thought', laptop.labelled('Messages'));
    await until(async () => (await laptop.composer.inputValue()) === '');
    expect(session.state.binding.controllerGeneration).toBe(controllerGeneration);

    await phone.page.goto('about:blank');
    await laptop.sees('You had control in a tab or device that is no longer here.');
    await phone.page.goBack();

    await laptop.choose('More', 'Rename');
    await laptop.labelled('Title').fill('Renamed');
    await laptop.press('Save');
    await phone.page.getByRole('heading', { name: 'Renamed' }).waitFor();
    await laptop.choose('More', 'Archive');
    await laptop.press('Archive');
    await phone.sees('the conversation was archived', phone.labelled('Status'));
    await phone.sees(`Stopped because ${owner.id} archived the conversation.`, phone.labelled('Messages'));
    await laptop.sees('Nothing here yet.');
    await laptop.press('Show the archive');
    await laptop.page.reload();
    await laptop.page.getByRole('link', { name: 'Renamed' }).waitFor();
    await laptop.inspect('archived');
    await phone.press('Restore');
    await laptop.button('Resume and send').waitFor();
  });

  it('edits and cancels waiting prompts, and attaches pasted and dropped files', async () => {
    const { visitor, session } = await inControl();
    const busy = hold();
    await visitor.send(stage.model.prompt(say('Busy', busy)));
    await visitor.sees('Busy');
    for (const text of ['first', 'second']) {
      await visitor.composer.fill(text);
      await visitor.page.keyboard.press('Enter');
    }
    const row = (text: string) => visitor.labelled('Queue').getByRole('listitem').filter({ hasText: text });
    await visitor.press('Edit', row('first'));
    await visitor.labelled('Text').fill('first, edited');
    await visitor.press('Save');
    await visitor.press('Cancel', row('second'));
    await visitor.press('Edit', visitor.labelled('Not sent'));
    await until(async () => (await visitor.composer.inputValue()) === 'second');

    // While the server is paused, an upload stays under way.
    process.kill(stage.server.pid, 'SIGSTOP');
    await visitor.composer.evaluate((composer) => {
      const holding = (name, content) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], name));
        return transfer;
      };
      const paste = (name, content) =>
        composer.dispatchEvent(
          new ClipboardEvent('paste', { bubbles: true, clipboardData: holding(name, content) }),
        );
      paste('pasted.txt', 'pasted');
      paste('empty.txt', '');
      paste('huge.bin', new Uint8Array(21 * 1024 * 1024));
      const dataTransfer = holding('dropped.bin', new Uint8Array(600_000));
      composer.dispatchEvent(new DragEvent('drop', { bubbles: true, dataTransfer }));
    });
    await visitor.wasTold('empty.txt is empty.');
    await visitor.wasTold('huge.bin is over the limit of 20.0 MB.');
    await visitor.page.getByRole('progressbar', { name: 'Uploading dropped.bin' }).waitFor();
    await visitor.inspect('uploading');
    process.kill(stage.server.pid, 'SIGCONT');
    await visitor.sees('586 KB');

    await visitor.press(
      'Remove',
      visitor.labelled('Attachments').getByRole('listitem').filter({ hasText: 'dropped' }),
    );
    await session.until(({ uploads }) => uploads.length === 1);
    await visitor.press('Queue');
    busy.release();

    const download = visitor.page.waitForEvent('download');
    await visitor.page.getByRole('link', { name: 'pasted.txt' }).click();
    expect(readFileSync(await (await download).path(), 'utf8')).toBe('pasted');
    await session.until(() => said(session, 'user').length === 3);
    expect(said(session, 'user').slice(1)).toEqual(['first, edited', 'second']);
  });

  it('shows what hides in a command, and is not approved by a stray key', async () => {
    const { visitor, session } = await inControl();
    const { keyboard } = visitor.page;
    const [denied, allowed] = ['denied', 'allowed'].map((name) => join(stage.server.workspace, name));

    await visitor.send(
      stage.model.prompt(shell(`touch ${denied} # \u202esafe\u200b`), say('Another way', hold())),
    );
    await visitor.sees('It holds 2 hidden characters');
    expect(await visitor.labelled('What will run').innerText()).toBe(`touch ${denied} # U+202EsafeU+200B`);
    await visitor.button('Allow once').click({ trial: true });
    expect(await visitor.page.getByText('Scroll to read the rest.').count()).toBe(0);
    await visitor.inspect('hidden-characters');
    for (const key of ['Enter', 'Control+Enter', 'Control+.', 'Enter', 'y', 'Space'])
      await keyboard.press(key);
    await keyboard.press('Control+e');
    const instead = stage.model.prompt(shell(`true${'\n'.repeat(40)}touch ${allowed}`), say('As you asked.'));
    await visitor.labelled('What should the agent do instead?').fill(instead);
    await keyboard.press('Control+Enter');
    await visitor.press('Deny and send');

    await visitor.sees(allowed, visitor.labelled('What will run'));
    await visitor.sees(/^41 lines .* Scroll to read the rest.$/);
    await visitor.button('Allow once').click({ trial: true });
    await keyboard.press('Control+.');
    await keyboard.press('Control+Enter');
    await visitor.sees('As you asked.');
    expect([existsSync(denied), existsSync(allowed)]).toEqual([false, true]);
    await session.until(() => said(session, 'user').at(-1) === instead);
  });

  it('opens at the end, loads older pages on scroll, and keeps its place meanwhile', async () => {
    const owner = await stage.person();
    const { id, lastWords } = await longConversation(owner, 3);
    const visitor = await browsers.signIn(owner, `/conversations/${id}`);
    const { page } = visitor;
    const messages = visitor.labelled('Messages');
    const topOf = async (words: string) => (await page.getByText(words).boundingBox())?.y;
    await until(async () => (await topOf(lastWords)) < 800);

    // One card closes and a smaller one opens within a frame, which moves the offset with no person's doing.
    const dock = page.locator('.dock');
    await dock.evaluate((box) => (box.style.paddingTop = '300px'));
    await until(async () => (await topOf(lastWords)) < 400);
    await dock.evaluate(async (box) => {
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      box.style.paddingTop = '0';
      box.previousElementSibling.getBoundingClientRect();
      box.style.paddingTop = '150px';
    });
    await until(() => messages.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight < 2));

    const held = hold();
    await page.route(/\/page\?/, (route) => held.wait().then(() => route.continue()));
    await messages.press('Home');
    await held.reached;
    await page.locator('.hljs-keyword').first().waitFor();
    // A row that is measured on the way corrects the offset, which can end the key's animation early.
    await until(() =>
      messages.evaluate(async (box) => {
        box.scrollTo(0, 0);
        for (let frame = 0; frame < 3; frame += 1) await new Promise(requestAnimationFrame);
        return box.scrollTop === 0;
      }),
    );
    const landmark = await messages
      .getByText(/^End of round/)
      .first()
      .innerText();
    const before = await topOf(landmark);
    held.release();
    await until(async () => (await messages.evaluate((box) => box.scrollTop)) > 5000);

    await until(async () => Math.abs((await topOf(landmark)) - before) < 2);

    await until(async () => {
      await messages.evaluate((box) => box.scrollTo(0, 0));
      return page.getByText('End of round 1.').isVisible();
    });
    expect(await page.getByRole('article').count()).toBeLessThan(40);
    await visitor.press('Latest');
    await visitor.sees(lastWords);
  });

  it('lets a viewer watch, and says why they can do nothing else', async () => {
    const { id } = await stage.conversation('claude-code');
    const { person } = await stage.join(id, ['observe']);
    const viewer = await browsers.signIn(person, `/conversations/${id}`, PHONE);

    await viewer.pressBlocked('Take over');
    await viewer.wasTold('Your access to this conversation does not include that.');
    expect(await viewer.composer.count()).toBe(0);
    await viewer.press('More');
    await viewer.sees('does not include that', viewer.page.getByRole('menu'));
    await viewer.inspect('viewer');

    await viewer.page.keyboard.press('Escape');
    await viewer.page.evaluate(`new MutationObserver(() => {
      if (document.body.textContent.includes('Your access has ended')) toasts.add('Your access has ended');
    }).observe(document.body, { childList: true, subtree: true })`);
    await stage.admin.createGrant(id, {
      actor: person.id,
      capabilities: CAPABILITIES,
      expiresAt: FAR_FUTURE,
    });
    await viewer.composer.waitFor();
    expect(await viewer.page.evaluate('[...toasts]')).not.toContain('Your access has ended');

    await viewer.go('/conversations/unknown');
    await viewer.sees('Not found');
    await viewer.inspect('not-found');
  });
});
