// Times the cockpit on a long conversation and a long log, and weighs its first load.
import assert from 'node:assert/strict';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { gzipSync } from 'node:zlib';
import type { Browser, Page } from 'playwright-core';
import { DecklogClient } from '../libs/client/index.js';
import { DESKTOP, launchChromium } from '../test/cockpit/chromium.js';
import {
  ENTRIES_PER_TURN,
  longConversation,
  TALKATIVE_SEAT,
} from '../test/cockpit/talkative/long-conversation.js';
import { DUMMY_KEY } from '../test/support/harnesses.js';
import { ServerProcess } from '../test/support/server-process.js';
import { until } from '../test/support/until.js';

const ENTRIES = 10_000;
const LOG_LINES = 100_000;
const OPENINGS = 7;
const SCROLL_FRAMES = 600;
/** 3,600 px a second at 60 Hz, which is a brisk flick. */
const PIXELS_PER_FRAME = 60;
const PATIENCE_MS = 300_000;

function quantile(values: number[], share: number): number {
  return values.toSorted((first, second) => first - second)[Math.ceil(values.length * share) - 1]!;
}

/** A browser profile with an empty cache. */
async function signedInPage(browser: Browser, client: DecklogClient): Promise<Page> {
  const context = await browser.newContext(DESKTOP);
  context.setDefaultTimeout(PATIENCE_MS);
  await context.request.get((await client.createSignInLink()).url, { maxRedirects: 0 });
  return context.newPage();
}

async function timeToShow(page: Page, url: string, selector: string, words: string): Promise<number> {
  await page.goto(url, { waitUntil: 'commit' });
  return timeUntilShown(page, selector, words);
}

/** From the start of navigation to the first frame with these words on the screen. */
function timeUntilShown(page: Page, selector: string, words: string): Promise<number> {
  return page.evaluate(`new Promise((resolve) => {
    const check = () => {
      const found = [...document.querySelectorAll('${selector}')].find((one) => one.textContent === '${words}');
      const isShown = found?.checkVisibility({ visibilityProperty: true }) && found.getBoundingClientRect().top < innerHeight;
      if (isShown) resolve(performance.now());
      else requestAnimationFrame(check);
    };
    check();
  })`);
}

async function scrolling(page: Page, scroller: string, row: string, direction: 1 | -1): Promise<string> {
  const firstRow = (): Promise<string | null> => page.locator(row).first().textContent();
  const before = await firstRow();
  const frames = await page.evaluate<number[]>(`(async () => {
    const box = document.querySelector('${scroller}');
    const gaps = [];
    let last = await new Promise(requestAnimationFrame);
    while (gaps.length < ${SCROLL_FRAMES}) {
      box.scrollTop += ${direction * PIXELS_PER_FRAME};
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  })()`);
  assert.notEqual(await firstRow(), before);
  const [median, slow, worst] = [0.5, 0.95, 1].map((share) => quantile(frames, share).toFixed(0));
  return `frames of ${median} ms, p95 ${slow}, worst ${worst}; ${await page.locator(row).count()} rows in the page`;
}

async function gzippedKilobytes(scripts: string[]): Promise<string> {
  const bodies = await Promise.all(scripts.map(async (url) => (await fetch(url)).arrayBuffer()));
  return `${(bodies.reduce((sum, body) => sum + gzipSync(body, { level: 9 }).length, 0) / 1000).toFixed(0)} KB`;
}

function scriptsOf(page: Page): Promise<string[]> {
  return page.evaluate(
    `performance.getEntriesByType('resource').map(({ name }) => name).filter((name) => name.endsWith('.js'))`,
  );
}

async function measureConversation(browser: Browser, client: DecklogClient, url: string): Promise<object> {
  const { id, lastWords } = await longConversation(client, ENTRIES / ENTRIES_PER_TURN);
  const open = (page: Page): Promise<number> =>
    timeToShow(page, `${url}/cockpit/conversations/${id}`, '.markdown p:not(.verbatim)', lastWords);
  const openings: number[] = [];
  for (let round = 0; round < OPENINGS; round += 1) {
    const page = await signedInPage(browser, client);
    openings.push(await open(page));
    await page.context().close();
  }

  const page = await signedInPage(browser, client);
  await page.goto(`${url}/cockpit`, { waitUntil: 'networkidle' });
  await page.getByRole('heading', { name: 'Seats' }).waitFor();
  const firstLoad = await gzippedKilobytes(await scriptsOf(page));
  await open(page);
  await page.locator('.hljs-keyword').first().waitFor();
  const withCode = await gzippedKilobytes(await scriptsOf(page));
  const whilePaging = await scrolling(page, '.transcript-scroller', '.message', -1);
  const isAtFirstPrompt = `(document.querySelector('.transcript-scroller').scrollTop = 0, document.querySelector('.prompt')?.textContent.startsWith('1 '))`;
  await until(() => page.evaluate(isAtFirstPrompt), 'the first prompt', PATIENCE_MS);
  const whenWhole = await scrolling(page, '.transcript-scroller', '.message', 1);
  await page.context().close();
  return {
    'Script at first load, gzipped': firstLoad,
    'With Markdown and highlighting': withCode,
    'Open the conversation, cold cache': `${quantile(openings, 0.5).toFixed(0)} ms, worst ${quantile(openings, 1).toFixed(0)}`,
    'Scroll up while older pages load': whilePaging,
    'Scroll with every entry loaded': whenWhole,
  };
}

async function measureLog(browser: Browser, client: DecklogClient, url: string): Promise<object> {
  const lineOf = (number: number): string =>
    `[${number}] compiled src/module-${number}.ts${' and a long path'.repeat(number % 10)}`;
  const reporter = client.report({ capability: 'bench', title: 'A long log', patienceMs: PATIENCE_MS });
  for (let number = 1; number <= LOG_LINES; number += 1) reporter.log(lineOf(number), 'stdout');
  assert((await reporter.complete()).event_count > LOG_LINES);

  const page = await signedInPage(browser, client);
  const opening = await timeToShow(
    page,
    `${url}/cockpit/executions/${reporter.id}`,
    '.log-line',
    lineOf(LOG_LINES),
  );
  const loading = await timeUntilShown(page, '.log .figure', `${LOG_LINES.toLocaleString('en')} lines`);
  return {
    'Open the log at its end': `${opening.toFixed(0)} ms`,
    'Load the whole log': `${loading.toFixed(0)} ms`,
    'Scroll the log': await scrolling(page, '.log-scroller', '.log-line', -1),
  };
}

const loadBefore = loadavg()[0]!.toFixed(1);
const server = await ServerProcess.start({
  env: { ANTHROPIC_API_KEY: DUMMY_KEY },
  config: JSON.stringify({ seats: TALKATIVE_SEAT }),
});
const client = new DecklogClient({ url: server.url, token: server.adminToken });
const browser = await launchChromium();
try {
  console.log(
    `${availableParallelism()} cores of ${cpus()[0]?.model}, Chromium ${browser.version()}, load ${loadBefore} before`,
  );
  for (const measure of [measureConversation, measureLog]) {
    for (const [name, figure] of Object.entries(await measure(browser, client, server.url))) {
      console.log(`${name.padEnd(36)}${figure}`);
    }
  }
} finally {
  client.close();
  await browser.close();
  await server.dispose();
}
