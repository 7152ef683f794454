import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Browser } from 'playwright-core';
import { WebSocket } from 'ws';
import { DecklogClient } from '../../libs/client/index.js';
import { MAIN } from '../../test/terminal/command-line.js';
import { KEYS, PseudoTerminal } from '../../test/terminal/pseudo-terminal.js';
import { timed } from '../support/figures.js';
import { openCockpit } from './cockpit.js';
import type { Scene, Use, Ways } from './feature.js';
import type { Site } from './site.js';

const BARE_REQUEST = `require('http').get(process.argv[1], (answer) => answer.pipe(process.stdout))`;
const BARE_SCREEN = `const show = (words) => ${BARE_REQUEST}.on('close', () => console.log('\\n' + words));
  show('opened'); process.stdin.on('data', () => show('answered'))`;

async function mcpClient(url: string, token: string): Promise<Client> {
  const client = new Client({ name: 'bench', version: '0' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`), { requestInit }));
  return client;
}

/** `bare` is the address of rivals/bare-everything.js. */
export async function openInterfaces(site: Site, browser: Browser, bare: string) {
  const { url, adminToken: token } = site.server;
  const [mcp, bareMcp] = [await mcpClient(url, token), await mcpClient(bare, '')];

  async function command(ways: Ways, scene: Scene): Promise<Use> {
    const given = ways.command!(scene);
    const { args, stdin, env } = Array.isArray(given) ? { args: given } : given;
    const began = performance.now();
    const { length } = await site.node([MAIN, ...args], env, stdin);
    return {
      ms: performance.now() - began,
      floor: () => timed(() => site.node(['-e', BARE_REQUEST, `${bare}/${length}`])),
    };
  }

  async function terminal(ways: Ways, scene: Scene): Promise<Use> {
    const { types, shows } = ways.terminal!(scene);
    const watch = async (script: string[], args: string[], opened: string, words: string) => {
      let began = performance.now();
      await using screen = new PseudoTerminal(site.env, args, script);
      if (types) {
        await screen.shows(opened);
        [began, screen.raw] = [performance.now(), ''];
        screen.type(types, KEYS.enter);
      }
      await screen.shows(types ? words : opened);
      return { ms: performance.now() - began, bytes: screen.raw.length };
    };
    const { ms, bytes } = await watch(
      [MAIN],
      ['attach', scene.id, '--take-over'],
      types ? 'you have control' : shows,
      shows,
    );
    const floor = async () =>
      (await watch(['-e', BARE_SCREEN], [`${bare}/${bytes}`], 'opened', 'answered')).ms;
    return { ms, floor };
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
    const get = async (path: string) =>
      assert((await counting(url + path, { headers: { authorization: `Bearer ${token}` } })).ok);
    const ms = await timed(() => ways.http!({ ...scene, client }, get));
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

  const screens = await openCockpit(site, browser, bare);
  return { command, terminal, http, socket, session: socket, mcp: tools, ...screens };
}
