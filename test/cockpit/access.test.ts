import { usualOrAll } from '../support/matrix.js';
import { Stage } from '../support/stage.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

const stage = new Stage({ env: { ANTHROPIC_API_KEY: '' } });
const get = (path: string, init?: RequestInit) =>
  fetch(new URL(path, stage.server.url), { redirect: 'manual', ...init });

describe('the server', () => {
  it('leads from / to the cockpit, and answers a deep link under a strict policy', async () => {
    expect((await get('/')).headers.get('location')).toBe('/cockpit');
    const [first, second] = [await get('/cockpit'), await get('/cockpit/executions/any')];
    const policy = second.headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'; script-src 'self';");
    expect(policy).not.toContain('unsafe');
    expect(policy).not.toBe(first.headers.get('content-security-policy'));
    expect(await second.text()).toContain(`nonce="${/'nonce-(.+?)'/.exec(policy)[1]}"`);
    expect(second.headers.get('cache-control')).toBe('no-store');
  });

  it('sends assets compressed and for keeps, and no page in place of a missing one', async () => {
    const script = /src="(.+?\.js)"/.exec(await (await get('/cockpit')).text())[1];
    const texts = new Set();
    for (const encoding of ['br', 'gzip', 'identity']) {
      const response = await get(script, { headers: { 'accept-encoding': encoding } });
      expect(response.headers.get('content-encoding') ?? 'identity').toBe(encoding);
      expect(response.headers.get('content-type')).toContain('javascript');
      expect(response.headers.get('cache-control')).toContain('immutable');
      texts.add(await response.text());
    }
    expect(texts.size).toBe(1);
    expect((await get('/cockpit/assets/missing.js')).status).toBe(404);
  });

  it('answers a browser at a bad address with a page, and a program with JSON', async () => {
    const asBrowser = { headers: { accept: 'text/html,*/*' } };
    for (const [path, status, words] of [
      ['/nope<b>', 404, 'There is no such page'],
      ['/sign-in', 400, 'This sign-in link is broken'],
      ['/sign-in?code=a&utm=b', 400, 'This sign-in link is broken'],
      ['/cockpit/%zz<b>', 400, 'This did not work'],
    ] as const) {
      const [page, json] = [await get(path, asBrowser), await get(path)];
      expect([page.status, page.headers.get('content-type')]).toEqual([status, 'text/html; charset=utf-8']);
      expect(await page.text()).toContain(`<h1>${words}</h1>`);
      expect([json.status, await json.json()]).toMatchObject([status, { error: {} }]);
    }
    expect(await (await get('/api/v1/nope', asBrowser)).json()).toMatchObject({
      error: { code: 'not_found' },
    });
  });

  it("keeps hosts and others' links to admins, and sign-out to browsers", async () => {
    const [member, host] = [await stage.person(), await stage.person('host')];
    await expect(member.listHosts()).rejects.toMatchObject({ code: 'forbidden' });
    await expect(member.inviteDevice('admin')).rejects.toMatchObject({ code: 'forbidden' });
    await expect(stage.admin.inviteDevice('nobody')).rejects.toMatchObject({ code: 'not_found' });
    await expect(stage.admin.inviteDevice(host.id)).rejects.toMatchObject({ code: 'refused' });
    await expect(member.signOut()).rejects.toMatchObject({ code: 'refused' });
  });
});

describeInChromium('people', () => {
  const browsers = new Browsers();

  const onDesktop = { name: 'on-desktop', device: { ...DESKTOP, colorScheme: 'dark' as const } };
  it.each(usualOrAll(onDesktop, [onDesktop, { name: 'on-phone', device: PHONE }]))(
    'are added, signed in by a one-time link, and shut out: $name',
    async ({ name, device }) => {
      const admin = await browsers.signIn(stage.admin, '', device);
      const seat = (await stage.admin.listSeats()).find(({ id }) => id === 'claude-code');
      await admin.sees(seat.remedy);
      await admin.inspect('not-ready');
      await admin.go('/hosts');
      await admin.sees((await stage.admin.listHosts())[0].id);
      await admin.inspect('hosts');

      await admin.openSidebar();
      await admin.inspect('menu');
      await admin.page.getByRole('link', { name: 'People' }).click();
      await admin.press('Add');
      await admin.labelled('Name').fill('not a name');
      await admin.press('Add');
      await admin.sees('Start with a letter or a digit');
      await admin.inspect('add-person');
      await admin.labelled('Name').fill(name);
      await admin.labelled('Name').blur();
      await admin.press('Add');
      const link = await admin.page.getByText('/cockpit/join#').innerText();
      await admin.inspect('sign-in-link');
      await admin.press('Close');
      await admin.inspect('people');

      const person = await browsers.open(link, device);
      await person.sees('You are invited');
      await person.inspect('join');
      await person.press(`Sign in as ${name}`);
      await person.sees('Welcome to Decklog');
      const latecomer = await browsers.open(link, device);
      await latecomer.sees('This link no longer works');
      await latecomer.inspect('spent-link');

      await admin.page.getByRole('link', { name }).click();
      await admin.press('Revoke');
      await admin.sees(`This is ${name}’s only browser`);
      await admin.press('Revoke');
      await person.sees('Sign in to Decklog');
      await person.inspect('sign-in');
      await admin.sees('No tokens or devices');
      await admin.page.locator('main:focus').waitFor();
      await admin.press('New token');
      await admin.labelled('What is it for?').fill('Terminal');
      await admin.press('Create');
      const token = await admin.page.getByRole('dialog').locator('code').innerText();
      expect(await stage.signedInAs(name, token).me()).toEqual({ id: name, role: 'member' });
      await admin.press('Close');
      await admin.inspect('tokens');
    },
  );

  it('choose a theme that lasts, and sign out for good', async () => {
    const member = await stage.person();
    const visitor = await browsers.signIn(member);
    const { page } = visitor;
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await background()).not.toBe(light);
    await visitor.choose(`${member.id} member`, 'Light');
    await page.reload();
    expect(await background()).toBe(light);

    const [{ name, value }] = await page.context().cookies();
    await visitor.choose(`${member.id} member`, 'Sign out');
    await visitor.sees('Sign in to Decklog');
    expect((await get('/api/v1/me', { headers: { cookie: `${name}=${value}` } })).status).toBe(401);
    expect(await page.context().cookies()).toEqual([]);
  });
});
