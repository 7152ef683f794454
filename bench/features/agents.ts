// What people do with agents and their work.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { filter, firstValueFrom } from 'rxjs';
import { readTranscript } from '../../libs/client/index.js';
import { hasEnded } from '../../libs/contracts/tasks/task-words.js';
import { hold, say, shell } from '../../test/support/scripted-model.js';
import type { Feature } from './feature.js';
import type { Scene } from './interfaces.js';
import { sourceText, type Site } from './site.js';

const PLACE = { seat: 'claude-code', workspace: 'main' };
/** A turn has a snapshot at each end. */
const STATUS = 'git status';
const WORKTREE = 'git worktree add -q --detach "$PWD-new"';
const wait = 120;

const long = ({ long }: Site) => long.id;
const changed = ({ changed }: Site) => changed;
const stop = ({ client, id }: Scene) =>
  client.request('POST conversations/:id/stop', { params: { id }, body: {} });
const stopNewest = async (scene: Scene) =>
  stop({ ...scene, id: (await scene.client.listConversations({ limit: 1 })).items[0]!.conversation });
const hello = ({ model }: Site) => model.prompt(say('Hello.'));
const idle = ({ client, id }: Scene) => client.getTurn(id, { wait });
const fileOf = ({ file }: Site) => ({ filename: 'a.txt', mimeType: 'text/plain', bytes: readFileSync(file) });
const task = ({ model, edit }: Site) => ({
  title: 'Edit',
  prompt: model.prompt(shell(edit()), say('{"status": "completed", "summary": "Edited.", "detail": "All."}')),
  seat: PLACE.seat,
  checks: ['true'],
});

async function inMidAnswer({ client, model, changed }: Site): Promise<string> {
  const pause = hold();
  await client.sendPrompt(changed, { text: model.prompt(say('Half', pause)), resume: true });
  await pause.reached;
  return changed;
}

async function landed({ client, id }: Scene): Promise<string> {
  await client.landings.begin(id);
  const { landing } = await client.landings.settled(id);
  assert.equal(landing?.state, 'landed');
  return landing.commit!;
}

export const WITH_AGENTS: Record<string, Feature> = {
  'List conversations': {
    command: () => ['ls'],
    http: ({ client }) => client.listConversations(),
    socket: ({ client }) => firstValueFrom(client.subscribe('catalogue')),
    mcp: (_, call) => call('list_conversations'),
    cockpit: () => ['', 'talkative'],
  },
  'Open a conversation': {
    given: long,
    http: ({ client, id }) => client.getPage(id),
    socket: ({ client, id }) => client.attach(id),
    mcp: ({ id }, call) => call('read_conversation', { id }),
    cockpit: ({ id, long }) => [`/conversations/${id}`, long.lastWords],
  },
  'Read all of it': {
    given: long,
    command: ({ id }) => ['show', id],
    http: ({ client, id }) => readTranscript(client, id),
  },
  'Prompt it': {
    given: long,
    command: ({ id }) => ['send', id, '1 0'],
    http: ({ client, id }) => client.sendPrompt(id, { text: '1 0' }, { wait }),
    session: async (session) => (await session.send('1 0')).ended,
    mcp: ({ id }, call) => call('send_prompt', { id, text: '1 0' }),
    plain: () => `${STATUS} && ${STATUS}`,
  },
  'Get its last answer': {
    given: long,
    command: ({ id }) => ['wait', id],
    http: idle,
    mcp: ({ id }, call) => call('wait_for_turn', { id }),
  },
  'Rename it': {
    given: long,
    command: ({ id }) => ['rename', id, `At ${performance.now()}`],
    http: ({ client, id }) => client.updateConversation(id, { title: `At ${performance.now()}` }),
  },
  'Set its budget': {
    given: long,
    command: ({ id }) => ['budget', id, '1000'],
    http: ({ client, id }) => client.setBudget(id, 2000),
  },
  'Save a draft': {
    given: long,
    session: async (session, { size }) => session.createDraft(sourceText(size.bytes / 100)),
  },
  'Upload a file': {
    given: long,
    session: (session, scene) => session.upload(fileOf(scene)),
    plain: ({ file }) => `sha256sum ${file} && cp ${file} copy && sync copy`,
    isHeavy: true,
  },
  'Download it': {
    given: async (site) => {
      const session = await site.client.attach(site.changed);
      await session.takeOver();
      return (await session.upload(fileOf(site)).finally(() => session.close())).id;
    },
    http: ({ client, changed, id }) => client.getAttachment(changed, id),
  },
  'Complete a path': {
    given: changed,
    http: ({ client, id }) => client.findFiles(id, '1'),
    plain: () => 'git ls-files',
  },
  'Start an agent': {
    command: () => ['new', '--seat', PLACE.seat, '--isolation', 'worktree'],
    http: ({ client }) => client.createConversation({ ...PLACE, isolation: 'worktree' }),
    mcp: (_, call) => call('start_conversation', PLACE),
    after: stopNewest,
    plain: () => WORKTREE,
    startsAgent: true,
  },
  'Approve a call': {
    given: async ({ client, model, newAgent }) => {
      const id = await newAgent('shared');
      await client.sendPrompt(id, { text: model.prompt(shell('touch /dev/null')) }, { wait });
      return id;
    },
    command: ({ id }) => ['approve', id, '--yes'],
    http: async ({ client, id }) => {
      const [{ id: approval, intentDigest }] = (
        await client.request('GET conversations/:id/approvals', { params: { id } })
      ).items;
      const answer = { params: { id, approval }, body: { allow: true, intentDigest } };
      await client.request('POST conversations/:id/approvals/:approval', answer);
    },
    session: (session) => session.approve(session.state.approvals[0]!),
    after: stop,
  },
  'Interrupt a turn': {
    given: inMidAnswer,
    command: ({ id }) => ['stop', id],
    http: ({ client, id }) =>
      client.request('POST conversations/:id/interrupt', { params: { id }, body: {} }),
    session: (session) => session.interrupt(),
    mcp: ({ id }, call) => call('interrupt', { id }),
    plain: () => STATUS,
  },
  'Force-stop': {
    given: inMidAnswer,
    command: ({ id }) => ['stop', id, '--force', '--yes'],
    http: stop,
    session: (session) => session.forceStop(),
    plain: () => STATUS,
  },
  'Resume, and get an answer': {
    given: (site) => stop({ ...site, id: site.changed }).then(() => site.changed),
    command: (scene) => ['resume', scene.id, hello(scene)],
    http: (scene) => scene.client.sendPrompt(scene.id, { text: hello(scene), resume: true }, { wait }),
    startsAgent: true,
  },
  'Get the diff': {
    given: changed,
    command: ({ id }) => ['diff', id],
    http: ({ client, id }) => client.checkouts.changes(id),
    mcp: ({ id }, call) => call('read_diff', { id }),
    cockpit: ({ id }) => [`/conversations/${id}/changes`, 'src/0.ts'],
    plain: () => 'git diff',
  },
  'Comment on a line': {
    given: changed,
    command: ({ id }) => ['review', 'comment', id, 'src/0.ts:1', 'Why?'],
    http: ({ client, id }) =>
      client.review.comment(id, { path: 'src/0.ts', line: 1, side: 'new', quote: '', text: 'Why?' }),
  },
  'Undo a turn': {
    given: changed,
    command: ({ id }) => ['undo', id],
    http: ({ client, id }) => client.checkouts.undo(id),
    after: ({ client, id }) => client.checkouts.undo(id),
    plain: () => 'git add -A && git write-tree && git reset -q --hard',
  },
  Fork: {
    given: changed,
    command: ({ id }) => ['fork', id],
    http: ({ client, id }) => client.checkouts.fork(id),
    after: stopNewest,
    plain: () => `${WORKTREE} "$(git stash create)"`,
    startsAgent: true,
  },
  'List worktrees': {
    command: () => ['worktree', 'list'],
    http: ({ client }) => client.checkouts.listWorktrees(),
    plain: ({ server }) =>
      `for each in ${server.data}-worktrees/*/????????; do git -C $each status --porcelain; done`,
  },
  Land: {
    given: ({ agentWithChange }) => agentWithChange(),
    command: ({ id }) => ['land', id],
    http: landed,
    plain: ({ twin }) =>
      `git commit -qam Work && git -C ${twin} merge -q $(git rev-parse HEAD) && git worktree remove .`,
  },
  "Prove a commit's origin": {
    given: ({ repository }) => repository.git('rev-parse', 'HEAD').trim(),
    command: ({ id }) => ['audit', 'commit', id],
    http: ({ client, id }) => client.audit.proveCommit(id),
    cockpit: ({ id }) => [`/audit/commits/${id}`, 'Verified'],
  },
  'A task, from submit to done': {
    command: (scene) => [
      'task',
      'submit',
      task(scene).prompt,
      '--seat',
      PLACE.seat,
      '--check',
      'true',
      '--wait',
    ],
    socket: async (scene) => {
      const changes = scene.client.subscribe('tasks', (await scene.client.submitTask(task(scene))).id);
      const { value } = await firstValueFrom(changes.pipe(filter(({ value }) => !!value && hasEnded(value))));
      assert.equal(value?.state, 'completed');
    },
    mcp: async (scene, call) => {
      const { id } = JSON.parse(await call('submit_task', task(scene)));
      assert.equal(JSON.parse(await call('follow_task', { id })).state, 'completed');
    },
    plain: ({ edit }) => `${WORKTREE} && ${edit()}`,
    startsAgent: true,
  },
};
