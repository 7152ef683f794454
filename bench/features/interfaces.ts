import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Browser, Page } from 'playwright-core';
import { WebSocket } from 'ws';
import { DecklogClient, type Session } from '../../libs/client/index.js';
import { DESKTOP } from '../../test/cockpit/chromium.js';
import { MAIN } from '../../test/terminal/command-line.js';
import { timed } from '../support/figures.js';
import type { Site } from './site.js';

/** `id` is what the feature's `given` gave. */
export type Scene = Site & { id: string };

/** How to use a feature, through each interface that has it. */
export interface Ways {
  command?(scene: Scene): string[] | { args: string[]; stdin: string };
  http?(scene: Scene): Promise<unknown>;
  /** For a socket of its own, whose opening is timed too. It gives any events, since the client shows only frames. */
  socket?(scene: Scene): Promise<unknown>;
  /** For one that is attached to `id`, and in control. */
  session?(session: Session, scene: Scene): Promise<unknown>;
  /** Calls tools, and gets the text of their answers. */
  mcp?(scene: Scene, call: (tool: string, input?: object) => Promise<string>): Promise<unknown>;
  /** A screen, and words that it shows once it has loaded. */
  cockpit?(scene: Scene): [path: string, words: string];
}

/** The floor moves the same bytes through the same interface, and does nothing else. */
export interface Use {
  ms: number;
  floor(): Promise<number>;
}

const BARE_REQUEST = `require('http').get(process.argv[1], (answer) => answer.pipe(process.stdout))`;
const PATIENCE_MS = 120_000;

export async function signedInPage(browser: Browser, client: DecklogClient): Promise<Page> {
  const context = await browser.newContext(DESKTOP);
  context.setDefaultTimeout(PATIENCE_MS);
  await context.request.get((await client.createSignInLink()).url, { maxRedirects: 0 });
  return context.newPage();
}

/** From the start of navigation to the first frame with these words, and with nothing still loading. */
export async function timeToShow(page: Page, url: string, words: string): Promise<number> {
  await page.goto(url, { waitUntil: 'commit' });
  return page.evaluate(`(async () => {
    const words = ${JSON.stringify(words)};
    while (document.querySelector('.state.loading') || !document.querySelector('main')?.innerText.includes(words)) {
      if (performance.now() > ${PATIENCE_MS}) throw new Error(words + ' is not in: ' + document.body.innerText);
      await new Promise(requestAnimationFrame);
    }
    return performance.now();
  })()`);
}

async function mcpClient(url: string, token: string): Promise<Client> {
  const client = new Client({ name: 'bench', version: '0' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  return client;
}

/** `bare` is the address of rivals/bare-everything.js. */
export async function openInterfaces(site: Site, browser: Browser, bare: string) {
  const { url, adminToken: token, home, data, eventStoreUrl } = site.server;
  const [mcp, bareMcp] = [await mcpClient(url, token), await mcpClient(bare, '')];
  const page = await signedInPage(browser, site.client);
  const env = { PATH: process.env.PATH, HOME: home, DECKLOG_URL: url, DECKLOG_TOKEN: token };
  const node = (args: string[]) =>
    promisify(execFile)(process.execPath, args, {
      env: { ...env, DECKLOG_DATA: data, DECKLOG_EVENTSTORE_URL: eventStoreUrl },
      maxBuffer: Infinity,
    });

  async function command(ways: Ways, scene: Scene): Promise<Use> {
    const given = ways.command!(scene);
    const { args, stdin } = Array.isArray(given) ? { args: given, stdin: '' } : given;
    const began = performance.now();
    const running = node([MAIN, ...args]);
    running.child.stdin?.end(stdin);
    const { length } = (await running).stdout;
    return {
      ms: performance.now() - began,
      floor: () => timed(() => node(['-e', BARE_REQUEST, `${bare}/${length}`])),
    };
  }

  async function http(ways: Ways, scene: Scene): Promise<Use> {
    let [sent, received] = [0, 0];
    const counting: typeof fetch = async (address, init) => {
      const answer = await fetch(address, init);
      const bytes = await answer.arrayBuffer();
      sent += (init?.body as string | undefined)?.length ?? 0;
      received += bytes.byteLength;
      return new Response(bytes.byteLength > 0 ? bytes : null, answer);
    };
    const client = new DecklogClient({ url, token, fetch: counting });
    const ms = await timed(() => ways.http!({ ...scene, client }));
    const request = { method: 'POST', body: 'x'.repeat(sent) };
    return { ms, floor: () => timed(async () => (await fetch(`${bare}/${received}`, request)).text()) };
  }

  async function socket(ways: Ways, scene: Scene): Promise<Use> {
    const frames: { event: string }[] = [];
    const client = new DecklogClient({ url, token, onFrame: (frame) => frames.push(frame) });
    const session = ways.session && (await client.attach(scene.id));
    await session?.takeOver();
    frames.length = 0;
    const began = performance.now();
    const events = await (session ? ways.session!(session, scene) : ways.socket!({ ...scene, client }));
    const ms = performance.now() - began;
    client.close();
    const sent = JSON.stringify(frames.filter(({ event }) => event === 'request')).length;
    const order = `${JSON.stringify(Array.isArray(events) ? events : frames).length - sent} `.padEnd(sent);
    const floor = async (): Promise<number> => {
      const echo = new WebSocket(bare);
      const opening = await timed(() => once(echo, 'open'));
      const trip = await timed(() => (echo.send(order), once(echo, 'message')));
      echo.close();
      return trip + (session ? 0 : opening);
    };
    return { ms, floor };
  }

  async function tools(ways: Ways, scene: Scene): Promise<Use> {
    let bytes = 0;
    const call = async (name: string, input: object = {}): Promise<string> => {
      const { isError, content } = await mcp.callTool({ name, arguments: { ...input } });
      const [{ text }] = content as [{ text: string }];
      assert(!isError, text);
      bytes += text.length;
      return text;
    };
    const ms = await timed(() => ways.mcp!(scene, call));
    return { ms, floor: () => timed(() => bareMcp.callTool({ name: 'answer', arguments: { bytes } })) };
  }

  async function cockpit(ways: Ways, scene: Scene): Promise<Use> {
    const [path, words] = ways.cockpit!(scene);
    const ms = await timeToShow(page, `${url}/cockpit${path}`, words);
    const body = await page.evaluate<string>('document.body.outerHTML');
    await page.goto('about:blank');
    await fetch(`${bare}/page`, { method: 'PUT', body });
    return { ms, floor: () => timeToShow(page, `${bare}/page`, words) };
  }

  return { command, http, socket, session: socket, mcp: tools, cockpit };
}
