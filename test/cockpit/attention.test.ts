import { readFileSync } from 'node:fs';
import { awaitingApproval } from '../e2e/scenes.js';
import { Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { PHONE } from './chromium.js';
import { Browsers, describeInChromium, type Visitor } from './visitor.js';

/** The browser's own notifications, with a list of those that were made. */
const WATCH_NOTIFICATIONS = `window.shown = [];
  window.Notification = class extends Notification {
    constructor(...args) { super(...args); shown.push(this); }
    close() { this.isClosed = true; super.close(); }
  }; 0`;

/** What a camera reads from the screen. */
async function scan({ page }: Visitor): Promise<string> {
  const photo = await page.getByRole('img', { name: 'QR code' }).screenshot();
  await page.evaluate(`${readFileSync(require.resolve('jsqr'), 'utf8')}; 0`);
  return page.evaluate(`createImageBitmap(new Blob([new Uint8Array([${photo.join()}])])).then((image) => {
    const { width, height } = image;
    const canvas = new OffscreenCanvas(width, height).getContext('2d');
    canvas.drawImage(image, 0, 0);
    return jsQR(canvas.getImageData(0, 0, width, height).data, width, height, { inversionAttempts: 'dontInvert' }).data;
  })`);
}

describeInChromium('a person with a desktop and a phone', () => {
  const stage = new Stage();
  const browsers = new Browsers();

  it('adds the phone by QR code, is told on both what waits, and shuts the phone out', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    await owner.updateConversation(id, { title: 'Fix <b>the</b> build' });
    await owner.report({ capability: 'build', title: 'Nightly build' }).fail(new Error('It broke.'));

    const desk = await browsers.signIn(owner, `/people/${owner.id}`);
    await desk.press('Add a device');
    const link = await scan(desk);
    await desk.inspect('qr-code');
    const phone = await browsers.open(link, PHONE);
    await phone.press(`Sign in as ${owner.id}`);
    const badgeIs = (count: string) =>
      until(async () => {
        const titles = await Promise.all([desk, phone].map(({ page }) => page.title().catch(() => '(')));
        return titles.every((title) => (/^\(\d*\)?/.exec(title)?.[0] ?? '') === count);
      }, `a badge of "${count}"`);
    await badgeIs('(1)');
    await desk.press('Close');
    await desk.sees('This device');

    await desk.page.context().grantPermissions(['notifications']);
    await desk.page.evaluate(WATCH_NOTIFICATIONS);
    await desk.page.getByRole('link', { name: 'Inbox' }).click();
    await desk.press('Notify me');
    await desk.button('Stop notifying').waitFor();
    await desk.page.goBack();
    const shown = () =>
      desk.page.evaluate('shown.map(({ title, body, isClosed }) => [title, body, isClosed])');
    const icon = () => desk.page.locator('link[rel=icon]').getAttribute('href');

    const { approval, sent } = await awaitingApproval(stage, session);
    await badgeIs('(2)');
    const waitingIcon = await icon();
    const notification = ['Needs you: Fix <b>the</b> build', 'The agent wants to use Bash'];
    expect(await shown()).toEqual([[...notification, undefined]]);
    const group = (name: string) => phone.page.getByRole('region', { name });
    for (const text of ['Fix <b>the</b> build', 'Nightly build']) await phone.sees(text, group('Needs you'));
    const deploy = owner.report({ capability: 'deploy', title: 'Deploy to staging' });
    await phone.sees('Deploy to staging', group('Running'));
    await deploy.cancelled();
    await phone.sees('Cancelled', group('Finished or idle'));
    await phone.inspect('home');
    await desk.sees('Needs you', desk.page.getByRole('navigation'));
    await phone.go('/inbox');
    await phone.sees('Fix <b>the</b> build');
    await phone.inspect('inbox');
    await phone.press('Dismiss');
    await badgeIs('(1)');

    await desk.page.evaluate(`shown[0].dispatchEvent(new Event('click'))`);
    await desk.page.waitForURL(`**/conversations/${id}`);
    await session.approve(approval);
    await sent.ended;
    // The desk is looking at the conversation, so its finish is seen at once, and not announced.
    await until(async () => (await owner.listAttention()).items.length === 0);
    await phone.sees('Nothing waits for you');
    await badgeIs('');
    expect(await shown()).toEqual([[...notification, true]]);
    expect(await icon()).not.toBe(waitingIcon);

    await desk.go(`/people/${owner.id}`);
    await desk.sees('This device');
    await desk.sees('last used');
    await desk.inspect('devices');
    await desk.press('Revoke');
    await desk.press('Revoke');
    await phone.sees('Sign in to Decklog');
  });
});
