import type { ChildProcess } from 'node:child_process';
import { PHONE } from '../cockpit/chromium.js';
import { Browsers, describeInChromium } from '../cockpit/visitor.js';
import { freePort } from '../support/free-port.js';
import { Stage } from '../support/stage.js';
import { decklog } from '../terminal/command-line.js';
import { CookieKeeper, startProvider } from './provider.js';

const env = {
  DECKLOG_OIDC_ISSUER: '',
  DECKLOG_OIDC_CLIENT_ID: 'decklog',
  DECKLOG_OIDC_CLIENT_SECRET: 'a-secret',
  DECKLOG_OIDC_ROLES: 'ops=admin, all developers=member,compliance=auditor',
};
let provider: ChildProcess | undefined;
beforeAll(async () => void (env.DECKLOG_OIDC_ISSUER = `http://127.0.0.1:${await freePort()}`));
afterAll(() => provider?.kill());
const stage = new Stage({
  env,
  config: 'workspaces:\n  main:\n    path: .\n    grants: { lead: operator }\n',
});

const developer = (name: string, more = {}) => ({
  sub: `sub-${name}`,
  preferred_username: name,
  groups: ['all developers'],
  ...more,
});

const providerIsUp = async () =>
  (provider ??= await startProvider(env.DECKLOG_OIDC_ISSUER, stage.server.url));

class Browser extends CookieKeeper {
  constructor() {
    super(stage.server.url);
  }

  override async visitProvider(account: object, connect = false): Promise<string> {
    await providerIsUp();
    return super.visitProvider(account, connect);
  }

  /** Who it then is, or why not. */
  async comeBack(url: string): Promise<object | string> {
    const response = await this.fetch(url);
    if (response.status === 303) return (await this.fetch('/api/v1/me')).json();
    expect(response.headers.getSetCookie()).toEqual([]);
    return (await response.json()).error.message;
  }

  async signIn(account: object, connect = false): Promise<object | string> {
    return this.comeBack(await this.visitProvider(account, connect));
  }
}
const signIn = (account: object) => new Browser().signIn(account);

async function invited(id: string): Promise<Browser> {
  const browser = new Browser();
  await browser.fetch('/api/v1/invitations/accept', {
    code: new URL((await stage.admin.invite({ id })).url).hash.slice(1),
  });
  return browser;
}

it('serves, and signs in by links, while the provider is down, and uses it once it is up', async () => {
  const browser = await invited('early');
  expect((await browser.fetch('/api/v1/me')).status).toBe(200);
  const { error } = await (await browser.fetch('/api/v1/single-sign-on', {})).json();
  expect(error).toMatchObject({ code: 'unavailable', message: expect.stringContaining('ECONNREFUSED') });

  const account = developer('Zoë Ng@corp.example', {
    name: 'Zoë Ng',
    email: 'zoe@corp.example',
    email_verified: true,
  });
  expect(await signIn(account)).toEqual({
    id: 'zoe-ng',
    role: 'member',
    name: 'Zoë Ng',
    email: 'zoe@corp.example',
  });
});

it('knows a person by their subject, and takes their role from their groups each time', async () => {
  const account = developer('mover', { email: 'unproved@corp.example', name: 'a <b>' });
  const first = new Browser();
  expect(await first.signIn({ ...account, groups: ['all developers', 'ops'] })).toEqual({
    id: 'mover',
    role: 'admin',
  });
  expect(await signIn({ ...account, preferred_username: 'renamed', groups: 'compliance' })).toEqual({
    id: 'mover',
    role: 'auditor',
  });
  expect(await (await first.fetch('/api/v1/me')).json()).toMatchObject({ role: 'auditor' });
  expect(await signIn({ ...account, groups: ['sales', 'admin'] })).toMatch(/no group/);
  const { items } = await stage.admin.audit.listEntries({ actor: 'decklog:single-sign-on', action: 'actor' });
  expect(items[0].detail).toBe('changed mover from admin to auditor');
});

it.each([
  ['issuer', { iss: 'https://elsewhere.example' }, /"iss"/],
  ['audience', { aud: 'another-client' }, /"aud"/],
  ['expiry', { exp: 1_000_000_000 }, /"exp"/],
  ['nonce', { nonce: 'another' }, /"nonce"/],
  ['signature', { byStranger: true }, /signature/],
])('refuses a token with the wrong %s', async (what, forged, reason) => {
  expect(await signIn(developer(what, { forged }))).toMatch(reason);
  expect((await stage.admin.listActors()).map(({ id }) => id)).not.toContain(what);
  expect(await signIn(developer(what, { forged: {} }))).toMatchObject({ id: what });
});

it('takes an answer only with its state, in the browser that asked, and once', async () => {
  const [browser, other] = [new Browser(), new Browser()];
  const url = await browser.visitProvider(developer('careful'));
  expect(await other.comeBack(url)).toMatch(/not begun in this browser/);
  await other.fetch('/api/v1/single-sign-on', {});
  expect(await other.comeBack(url)).toMatch(/"state"/);
  expect(await browser.comeBack(url.replace('state=', 'state=x'))).toMatch(/"state"/);
  other.cookies.set('decklog_sign_on', browser.cookies.get('decklog_sign_on'));
  expect(await browser.comeBack(url)).toMatchObject({ id: 'careful' });
  expect(await other.comeBack(url)).toMatch(/invalid_grant/);
});

it("gives nobody another's name, or one that is kept, but lets its owner connect", async () => {
  const owner = await invited('Owner');
  for (const name of ['admin', 'Owner', 'lead']) expect(await signIn(developer(name))).toMatch(/is taken/);
  expect(await signIn({ sub: 'x', email: 'owner@corp.example', groups: ['ops'] })).toMatch(/is taken/);
  expect(await owner.signIn(developer('Owner'), true)).toMatchObject({ id: 'Owner' });
  expect(await signIn(developer('Owner'))).toMatchObject({ id: 'Owner' });
  expect(await (await invited('second')).signIn(developer('Owner'), true)).toMatch(/connected to Owner/);

  const tie = (await stage.admin.listTokens('Owner')).find(({ type }) => type === 'single-sign-on');
  await stage.admin.revokeToken('Owner', tie.id);
  expect(await signIn(developer('Owner'))).toMatch(/disconnected/);
});

it('lets no removed person back in, unless they are invited under a new name', async () => {
  await signIn(developer('leaver'));
  await stage.admin.removeActor('leaver');
  expect(await signIn(developer('leaver', { preferred_username: 'fresh' }))).toMatch(/leaver was removed/);
  expect(await signIn(developer('leaver', { sub: 'another' }))).toMatch(/is taken/);
  await (await invited('rehired')).signIn(developer('leaver'), true);
  expect(await signIn(developer('leaver'))).toMatchObject({ id: 'rehired' });
});

describeInChromium('in a browser', () => {
  const browsers = new Browsers();

  it('signs a phone in, which then makes a token for a terminal', async () => {
    await providerIsUp();
    const visitor = await browsers.open(stage.server.url, PHONE);
    await visitor.button('Use single sign-on').waitFor();
    await visitor.inspect('single-sign-on');
    await visitor.press('Use single sign-on');
    await visitor.labelled('Account').fill(JSON.stringify(developer('mobile')));
    await visitor.press('Go');
    await visitor.sees('Welcome to Decklog');
    await visitor.go('/people/mobile');
    await visitor.press('New token');
    await visitor.labelled('What is it for?').fill('Laptop');
    await visitor.inspect('new-token');
    await visitor.press('Create');
    const token = await visitor.page.getByText(/^dkl_/).innerText();
    const { stdout } = await decklog({ HOME: stage.server.home }, ['login', stage.server.url], token);
    expect(stdout).toContain('as mobile (member)');
  });
});
