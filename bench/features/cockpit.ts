import type { Browser, Page } from 'playwright-core';
import type { DecklogClient } from '../../libs/client/index.js';
import { DESKTOP } from '../../test/cockpit/chromium.js';
import { Visitor } from '../../test/cockpit/visitor.js';
import type { Scene, Use, Ways } from './feature.js';
import type { Site } from './site.js';

const PATIENCE_MS = 120_000;
const BARE_BUTTON = `<button onclick="fetch('/0').then(() => this.remove())">Bare</button>`;

export async function signedInPage(browser: Browser, client: DecklogClient): Promise<Page> {
  const context = await browser.newContext(DESKTOP);
  context.setDefaultTimeout(PATIENCE_MS);
  await context.request.get((await client.createSignInLink()).url, { maxRedirects: 0 });
  return context.newPage();
}

/** A script that gives the time from `began` to the first frame in which the condition holds. */
const untilFrame = (condition: string, began = '0'): string => `(async () => {
  while (!(${condition})) {
    if (performance.now() - ${began} > ${PATIENCE_MS}) throw new Error('It still shows: ' + document.body.innerText);
    await new Promise(requestAnimationFrame);
  }
  return performance.now() - ${began};
})()`;

/** From the start of navigation to the first frame with these words, and with nothing still loading. */
export async function timeToShow(page: Page, url: string, words: string): Promise<number> {
  await page.goto(url, { waitUntil: 'commit' });
  const hasWords = `document.querySelector('main')?.innerText.includes(${JSON.stringify(words)})`;
  return page.evaluate(untilFrame(`!document.querySelector('.state.loading') && ${hasWords}`));
}

/** It is timed in the page, so that driving the browser does not count. */
async function timeToResult(visitor: Visitor, button: string, words?: string): Promise<number> {
  const isShown = words
    ? `document.querySelector('main').textContent.includes(${JSON.stringify(words)})`
    : '!target.isConnected';
  await visitor.page.evaluate(`void (window.result = new Promise((resolve, reject) =>
    addEventListener('click', ({ target, timeStamp }) => {
      if (${isShown}) reject(new Error('The result was there before the press.'));
      else resolve(${untilFrame(isShown, 'timeStamp')});
    }, { capture: true, once: true })))`);
  await visitor.press(button);
  return visitor.page.evaluate('window.result');
}

/** Each floor is a static copy of the screen. A button there makes one request, and goes. */
export async function openCockpit({ client, server }: Site, browser: Browser, bare: string) {
  const page = await signedInPage(browser, client);
  const visitor = new Visitor(page, DESKTOP);
  const keepCopy = async (more = ''): Promise<unknown> =>
    fetch(`${bare}/page`, {
      method: 'PUT',
      body: more + (await page.evaluate<string>('document.body.outerHTML')),
    });

  async function cockpit(ways: Ways, scene: Scene): Promise<Use> {
    const [path, words] = ways.cockpit!(scene);
    const ms = await timeToShow(page, `${server.url}/cockpit${path}`, words);
    await keepCopy();
    await page.goto('about:blank');
    return { ms, floor: () => timeToShow(page, `${bare}/page`, words) };
  }

  async function press(ways: Ways, scene: Scene): Promise<Use> {
    const { path, first, button, shows } = ways.press!(scene);
    await timeToShow(page, `${server.url}/cockpit${path}`, '');
    await first?.(visitor);
    const ms = await timeToResult(visitor, button, shows);
    await keepCopy(BARE_BUTTON);
    await page.goto(`${bare}/page`);
    return { ms, floor: () => timeToResult(visitor, 'Bare') };
  }

  return { cockpit, press };
}
