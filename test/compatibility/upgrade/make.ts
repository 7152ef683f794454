// Has a release's own build write an installation, and packs it for the upgrade test.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { DecklogClient } from '../../../libs/client/index.js';
import { ScriptedModel, shell } from '../../support/scripted-model.js';
import { worktreeOf } from '../../worktrees/repository.js';
import {
  ACCOUNT,
  BACKUP,
  DATA,
  gitStatus,
  INSTALLATIONS,
  ROOT,
  run,
  serve,
  type KeptConversation,
} from './installation.js';

const CONFIG = 'seats: { pi: { policy: auto }, claude-code: { policy: auto } }\n';
const WORK =
  'echo done > done.txt; git add done.txt; git commit -qm Done; echo staged >> notes.txt; git add -u; echo new > new.txt';
const CONVERSATIONS = [
  { seat: 'pi', isolation: 'worktree', work: WORK },
  { seat: 'claude-code', isolation: 'worktree', work: WORK },
  { seat: 'pi', isolation: 'shared', work: 'echo shared > shared.txt; echo password > .env.local' },
] as const;

const [release] = process.argv.slice(2);
if (!release) throw new Error('Name the folder of a release that has been built.');
const main = resolve(release, 'dist/apps/cli/main.js');
// pi's history names the folder that it is installed in.
if (!main.startsWith('/tmp/')) throw new Error('Build the release under /tmp, since its path is kept too.');
const { version } = JSON.parse(readFileSync(join(release, 'package.json'), 'utf8')) as { version: string };

rmSync(ROOT, { recursive: true, force: true });
mkdirSync(ROOT);
const model = await ScriptedModel.start();
// The notes of a cgroup would say where this machine mounts them.
const settings = join(ROOT, 'making.yaml');
writeFileSync(settings, `${CONFIG}containment: subreaper\n`);
const server = await serve(model.url, { main, config: CONFIG, flags: ['--config', settings] });
try {
  const setUp = [
    'git init -q -b main --template= && git config user.name Owner && git config user.email owner@example.com',
    'echo one > notes.txt && git add . && git commit -qm First',
    'mkdir -p ~/.config/git && echo .env.local > ~/.config/git/ignore',
  ];
  run('sh', ['-c', setUp.join(' && ')], server.workspace);
  const admin = new DecklogClient({ url: server.url, token: server.adminToken });
  const kept: KeptConversation[] = [];
  for (const { seat, isolation, work } of CONVERSATIONS) {
    const { conversation: id } = await admin.createConversation({ seat, workspace: 'main', isolation });
    const session = await admin.attach(id);
    await session.takeOver();
    const prompt = model.prompt(shell(work));
    await (
      await session.send(prompt)
    ).ended;
    await session.forceStop();
    session.close();
    const folder = isolation === 'shared' ? server.workspace : worktreeOf(DATA, id);
    kept.push({ id, seat, folder, prompt, diff: await admin.checkouts.diff(id), status: gitStatus(folder) });
  }
  await server.stop();
  run(process.execPath, [main, 'backup', BACKUP, '--data', DATA]);
  writeFileSync(ACCOUNT, JSON.stringify(kept));
  const archive = resolve(INSTALLATIONS, `${version}.tar.gz`);
  run('tar', ['--numeric-owner', '-czf', archive, '.']);
  console.log(`Wrote ${archive}`);
} finally {
  await server.dispose();
  await model.stop();
}
