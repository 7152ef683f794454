import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { resolve } from 'node:path';
import { DecklogClient } from '../../../libs/client/index.js';
import { EMPTY_CHAIN, seal, SqliteEventLog } from '../../../libs/event-log/index.js';
import { encodeEvent } from '../../../libs/event-sourcing/streams/decider.js';
import { serverStreams, type ServerEvent } from '../../../libs/servers/server.js';
import { ServerProcess, type ServerOptions } from '../../support/server-process.js';
import { until } from '../../support/until.js';
import { decklog } from '../../terminal/command-line.js';
import { landings } from './landing-scene.js';
import { importAndContinue, mishaps, reviewed, wholeTurn, WITHHELD_SECRET } from './conversation-scenes.js';
import { bytesOfLog, logPathOf } from './log-file.js';
import { Scene } from './scene.js';
import { ScriptedHost } from './scripted-host.js';
import { claimAndVanish, executions, tasks } from './work-scenes.js';

const GUEST = 'guest';

/** What the first server leaves to the second. */
interface Remains {
  tokens: Record<'host' | 'service' | 'guest', string>;
  stranded: { id: string; connection: string };
}

/** Two built servers write it, one after the other. A new type of fact needs a scene that gives it. */
export async function writeLog(): Promise<{ log: Buffer; guestToken: string }> {
  let webhookStatus = 500;
  const endpoint = createServer((_request, response) => response.writeHead(webhookStatus).end());
  await once(endpoint.listen(0, '127.0.0.1').unref(), 'listening');
  const url = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}`;
  const options: ServerOptions = {
    flags: ['--no-host', '--no-worker', '--allow-erasure'],
    config: JSON.stringify({ webhooks: { chat: { url, secretEnv: 'DECKLOG_HOOK', kinds: ['failed'] } } }),
    env: { DECKLOG_HOOK: randomBytes(32).toString('base64') },
  };
  const host = new ScriptedHost();

  const nodeFlags = ['--import', resolve('test/compatibility/log/days-ago.js')];
  const [remains, logFile] = await play({ ...options, nodeFlags }, host, leaveThingsOpen);
  const [, log] = await play({ ...options, logFile }, host, async (scene) => {
    await scene.holds('delivery-abandoned');
    webhookStatus = 204;
    await carryOn(scene, remains);
    await acceptOlderCopy(scene, remains.stranded.id);
    await new DecklogClient({ url: scene.server.url, token: scene.server.adminToken }).replaceAdminToken();
  });
  return { log, guestToken: remains.tokens.guest };
}

async function play<Result>(
  options: ServerOptions,
  host: ScriptedHost,
  script: (scene: Scene) => Promise<Result>,
): Promise<[Result, Buffer]> {
  const server = await ServerProcess.start(options);
  const scene = new Scene(server, host);
  try {
    const result = await script(scene);
    await server.stop();
    return [result, bytesOfLog(logPathOf(server))];
  } finally {
    scene.admin.close();
    await host.leave();
    await server.dispose();
  }
}

async function leaveThingsOpen(scene: Scene): Promise<Remains> {
  const { admin, host, server } = scene;
  const tokens = {
    host: (await admin.createActor({ id: 'box', role: 'host' })).token,
    service: (await admin.createActor({ id: 'worker', role: 'service' })).token,
    guest: (await admin.createActor({ id: GUEST, role: 'guest' })).token,
  };
  await host.join(server, tokens.host);
  const { id, session } = await scene.conversation('Stopped while its host was away');
  const waiting = await scene.conversation('Waited for its host');
  const expiresAt = new Date().toISOString();
  await admin.createGrant(waiting.id, { actor: GUEST, capabilities: ['observe'], expiresAt });
  await waiting.session.request({ operation: 'issue-confirmation', operationToConfirm: 'force-stop' });
  (await admin.attach(waiting.id)).close();
  await claimAndVanish(scene, tokens.service);
  await admin.report({ capability: 'deploy', title: 'A deployment' }).fail(new Error('It broke.'));
  await scene.holds('connection-dropped', 'delivery-failed');
  await server.kill();
  await addPeer(logPathOf(server));
  return { tokens, stranded: { id, connection: session.state.connection! } };
}

async function carryOn(scene: Scene, { tokens, stranded }: Remains): Promise<void> {
  const { admin, host, server } = scene;
  await scene.holds('host-disconnected', 'grant-expired', 'confirmation-expired');
  await (await admin.attach(stranded.id, stranded)).forceStop();
  await host.join(server, tokens.host);
  host.model = 'second-model';

  await wholeTurn(scene, GUEST);
  await reviewed(scene);
  await mishaps(scene, GUEST);
  await landings(scene);
  await importAndContinue(scene);
  await tasks(scene, tokens.service);
  await executions(scene);
  await administer(scene);

  await scene.holds('inventory-changed', 'delivery-succeeded', 'token-used');
  const doomed = await scene.conversation('Erased while its host was away');
  await doomed.session.upload({ filename: 'gone.txt', mimeType: 'text/plain', bytes: Buffer.from('Gone') });
  await admin.drainHost(host.id);
  await admin.cancelDrain(host.id);
  await host.leave();
  await scene.holds('host-left');
  await erase(scene, doomed);
  await admin.forgetHost(host.id);
  admin.close();
}

async function administer({ admin, server }: Scene): Promise<void> {
  await admin.revokeToken(GUEST, (await admin.createToken(GUEST, { label: 'Lost' })).id);
  await admin.updateActor(GUEST, { name: 'A Guest', email: 'guest@example.com' });
  await admin.acceptInvitation(new URL((await admin.invite({ id: 'member' })).url).hash.slice(1));
  const leaver = new DecklogClient({
    url: server.url,
    token: (await admin.createActor({ id: 'leaver', role: 'guest' })).token,
  });
  await admin.updateActor('leaver', { role: 'member' });
  await leaver.imports.begin({
    harness: 'pi',
    session: 'left',
    title: 'Left behind',
    startedAt: '2026-01-01T00:00:00Z',
  });
  await admin.removeActor('leaver');
  const [one, another] = (await admin.listAttention()).items.filter(({ kind }) => kind === 'failed');
  await admin.markAttentionSeen(one!);
  await admin.dismissAttention(another!);
  await admin.audit.withhold(WITHHELD_SECRET, 'Pasted by mistake');
  await admin.audit.liftWithholding((await admin.audit.withhold('not-a-secret-after-all')).id);
  await admin.audit.listEntries();
  for await (const line of admin.readStream(`actor-${GUEST}`)) void line;
}

async function erase({ admin, host }: Scene, { id }: { id: string }): Promise<void> {
  await admin.audit.erase(id, 'A legal demand');
  await until(
    async () =>
      (await admin.audit.getErasure(id)).parts.filter(({ state }) => state === 'erased').length === 2,
  );
  await admin.audit.writeOff(id, host.id);
}

async function acceptOlderCopy({ server }: Scene, conversation: string): Promise<void> {
  const copy = bytesOfLog(logPathOf(server));
  const admin = new DecklogClient({ url: server.url, token: server.adminToken });
  await admin.updateConversation(conversation, { title: 'A title that is lost' });
  await server.stop();
  writeFileSync(logPathOf(server), copy);
  const { code, stderr } = await decklog({ HOME: server.home }, [
    'accept-log',
    '--yes',
    '--data',
    server.data,
  ]);
  if (code !== 0) throw new Error(stderr);
  await server.restart();
}

/** Servers record these only on EventStoreDB, where they meet. So these alone are appended by hand. */
async function addPeer(file: string): Promise<void> {
  const facts: ServerEvent[] = [
    { type: 'server-started', incarnation: randomUUID(), publicKey: 'none' },
    { type: 'server-listening', url: 'http://peer.invalid:4770' },
    { type: 'server-doubted' },
    { type: 'server-answered' },
  ];
  const [stream, cause] = [`server-${randomUUID()}`, randomUUID()];
  const origin = {
    at: new Date().toISOString(),
    actor: 'decklog:server',
    causation: cause,
    correlation: cause,
  };
  const payloads = facts.map((fact) => encodeEvent(serverStreams, fact));
  const log = new SqliteEventLog(file);
  await log.append(stream, EMPTY_CHAIN.revision, seal(stream, EMPTY_CHAIN, payloads, origin).events);
  await log.close();
}
