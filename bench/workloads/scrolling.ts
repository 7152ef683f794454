// Scrolls the cockpit through a long conversation and a long log, and weighs its scripts.
import assert from 'node:assert/strict';
import { gzipSync } from 'node:zlib';
import type { Page } from 'playwright-core';
import { launchChromium } from '../../test/cockpit/chromium.js';
import { until } from '../../test/support/until.js';
import { signedInPage, timeToShow } from '../features/cockpit.js';
import { LARGE, SMALL, startSite } from '../features/site.js';
import { percentile, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const FRAMES = 600;
/** 3,600 px a second at 60 Hz, which is a brisk flick. */
const PIXELS_PER_FRAME = 60;

async function scroll(page: Page, what: string, box: string, direction: 1 | -1): Promise<Comparison> {
  const before = await page.locator(box).textContent();
  const frames = await page.evaluate<number[]>(`(async () => {
    const gaps = [];
    let last = await new Promise(requestAnimationFrame);
    while (gaps.length < ${FRAMES}) {
      document.querySelector('${box}').scrollTop += ${direction * PIXELS_PER_FRAME};
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  })()`);
  assert.notEqual(await page.locator(box).textContent(), before);
  return { work: `A frame while scrolling ${what}, p95`, unit: 'ms', decklog: percentile(frames, 95) };
}

async function weigh(page: Page, work: string): Promise<Comparison> {
  const scripts = await page.evaluate<string[]>(
    `performance.getEntriesByType('resource').map(({ name }) => name).filter((name) => name.endsWith('.js'))`,
  );
  const bodies = await Promise.all(scripts.map(async (url) => (await fetch(url)).arrayBuffer()));
  const bytes = bodies.reduce((sum, body) => sum + gzipSync(body, { level: 9 }).length, 0);
  return { work, unit: 'KB', decklog: bytes / 1000 };
}

export async function* scrolling(setting: Setting): AsyncGenerator<Comparison> {
  const [turns, lines] = [LARGE.turns, LARGE.lines].map((count) => Math.ceil(count * setting.scale));
  await using site = await startSite(setting, { ...SMALL, turns, lines });
  await using browser = await launchChromium();
  const page = await signedInPage(browser, site.client);
  const cockpit = `${site.server.url}/cockpit`;

  await page.goto(cockpit, { waitUntil: 'networkidle' });
  yield weigh(page, "The cockpit's script at first load, gzipped");
  await page.goto(`${cockpit}/conversations/${site.long.id}`);
  await page.locator('.hljs-keyword').first().waitFor();
  yield weigh(page, '… with Markdown and highlighting');

  yield scroll(page, 'up, as older pages load', '.transcript-scroller', -1);
  const isAtFirstPrompt = `(document.querySelector('.transcript-scroller').scrollTop = 0, document.querySelector('.prompt')?.textContent.startsWith('1 '))`;
  await until(() => page.evaluate(isAtFirstPrompt), 'the first prompt', 300_000);
  yield scroll(page, 'with every entry loaded', '.transcript-scroller', 1);

  const whole = `${lines.toLocaleString('en')} lines`;
  const loading = await timeToShow(page, `${cockpit}/executions/${site.log}`, whole);
  yield { work: `Loading all ${whole} of a log`, unit: 'ms', decklog: loading };
  yield scroll(page, 'it', '.log-scroller', -1);
}
