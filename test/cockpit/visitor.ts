import { join } from 'node:path';
import axe from 'axe-core';
import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import type { DecklogClient } from '../../libs/client/index.js';
import { until } from '../support/until.js';
import { CHROMIUM, DESKTOP, launchChromium } from './chromium.js';

/** Generous: it only turns a hang into a message. */
const PATIENCE_MS = Number(process.env.DECKLOG_TEST_PATIENCE_MS ?? 60_000);
/** With this set to a folder, each inspected screen is checked in both themes and saved there. */
const SCREENSHOTS = process.env.DECKLOG_TEST_SCREENSHOTS;

export const describeInChromium = (name: string, tests: () => void): void =>
  (CHROMIUM ? describe : describe.skip)(name, tests);

/** One person's browser. */
export class Visitor {
  /** Uncaught errors, violations of the content security policy, and what `inspect` found. */
  readonly faults: string[] = [];

  constructor(
    readonly page: Page,
    private readonly device: BrowserContextOptions,
  ) {
    page.on('pageerror', (error) => this.faults.push(error.stack ?? error.message));
    page.on(
      'dialog',
      (dialog) => void (this.faults.push(`A script ran: ${dialog.message()}`), dialog.dismiss()),
    );
  }

  async go(path: string): Promise<void> {
    await this.page.goto(new URL(`/cockpit${path}`, this.page.url()).href);
  }

  /** In the open dialog, if there is one. */
  button(name: string, within: Page | Locator = this.page): Locator {
    return within.getByRole('button', { name, exact: true }).and(this.page.locator(':not([inert] *)')).last();
  }

  /** A blocked button is waited for, as a person would wait. */
  async press(name: string, within?: Locator): Promise<void> {
    const button = this.button(name, within);
    await (this.device.hasTouch ? button.tap() : button.click());
  }

  async pressBlocked(name: string): Promise<void> {
    const button = this.button(name).and(this.page.locator('[aria-disabled=true]'));
    await (this.device.hasTouch ? button.tap({ force: true }) : button.click({ force: true }));
  }

  async choose(menu: string, item: string): Promise<void> {
    await this.press(menu);
    await this.page.getByRole('menu').getByText(item, { exact: true }).click();
  }

  async openSidebar(): Promise<void> {
    if (this.device.isMobile) await this.press('Menu');
  }

  async sees(text: string | RegExp, within: Page | Locator = this.page): Promise<void> {
    await within.getByText(text).filter({ visible: true }).first().waitFor();
  }

  /** A toast may have come and gone before a test on a busy machine looks. */
  async wasTold(text: string): Promise<void> {
    await until(
      async () => (await this.page.evaluate<string[]>('[...toasts]')).some((toast) => toast.includes(text)),
      text,
    );
  }

  labelled(name: string): Locator {
    return this.page.getByLabel(name, { exact: true });
  }

  get composer(): Locator {
    return this.page.getByRole('textbox', { name: 'Prompt' });
  }

  async send(text: string, button = 'Send'): Promise<void> {
    await this.composer.fill(text);
    await this.press(button);
  }

  /** Notes each serious finding of axe, and anything that is wider than the screen. */
  async inspect(screen: string): Promise<void> {
    const { page, device } = this;
    if (!(await page.evaluate(`'axe' in window`))) await page.evaluate(axe.source);
    const own = device.colorScheme ?? 'light';
    for (const colorScheme of SCREENSHOTS ? (['light', 'dark'] as const) : [own]) {
      await page.emulateMedia({ colorScheme });
      if (SCREENSHOTS) {
        const name = `${screen}-${device.isMobile ? 'phone' : 'desktop'}-${colorScheme}.png`;
        await page.screenshot({ path: join(SCREENSHOTS, name) });
      }
      const { violations } = await page.evaluate<axe.AxeResults>(
        `axe.run({ resultTypes: ['violations'], preload: false })`,
      );
      const serious = violations
        .filter(({ impact }) => impact === 'serious' || impact === 'critical')
        .flatMap(({ id, nodes }) =>
          nodes.map(({ html, failureSummary }) => `${screen}, ${id}: ${html} ${failureSummary}`),
        );
      this.faults.push(...serious);
    }
    await page.emulateMedia({ colorScheme: own });
    const overflowing = await page.evaluate<string[]>(
      `[...document.querySelectorAll('html, .screen-head, .screen-body, .dock, .transcript-scroller, .modal')]
        .filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className || 'html')`,
    );
    this.faults.push(...overflowing.map((box) => `${screen}: ${box} is too wide`));
  }
}

/** A Chromium for the tests of one `describe`. A test fails if any of its visitors met a fault. */
export class Browsers {
  private browser!: Browser;
  private visitors: Visitor[] = [];

  constructor() {
    beforeAll(async () => void (this.browser = await launchChromium()));
    afterEach(async () => {
      const visitors = this.visitors.splice(0);
      for (const { page } of visitors) await page.context().close();
      expect(visitors.flatMap(({ faults }) => faults)).toEqual([]);
    });
    afterAll(() => this.browser?.close());
  }

  /** Each has cookies and storage of its own. */
  async open(url: string, device: BrowserContextOptions = DESKTOP): Promise<Visitor> {
    const visitor = await this.arrive(device);
    await visitor.page.goto(url);
    return visitor;
  }

  /** The link is spent outside the page, which then loads only once. */
  async signIn(person: DecklogClient, path = '', device: BrowserContextOptions = DESKTOP): Promise<Visitor> {
    const [visitor, { url }] = await Promise.all([this.arrive(device), person.createSignInLink()]);
    await visitor.page.request.get(url, { maxRedirects: 0 });
    await visitor.page.goto(new URL(`/cockpit${path}`, url).href);
    return visitor;
  }

  private async arrive(device: BrowserContextOptions): Promise<Visitor> {
    const context = await this.browser.newContext({ ...device, reducedMotion: 'reduce' });
    context.setDefaultTimeout(PATIENCE_MS);
    const visitor = new Visitor(await context.newPage(), device);
    this.visitors.push(visitor);
    await context.exposeFunction('noteViolation', (violation: string) => visitor.faults.push(violation));
    await context.addInitScript(
      `addEventListener('securitypolicyviolation', (event) => noteViolation(event.violatedDirective + ' ' + event.blockedURI + ' ' + event.sample))`,
    );
    await context.addInitScript(`window.toasts = new Set();
      new MutationObserver(() => document.querySelectorAll('.toast').forEach((toast) => toasts.add(toast.textContent)))
        .observe(document, { childList: true, subtree: true })`);
    return visitor;
  }
}
