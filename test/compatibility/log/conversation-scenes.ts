import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Session } from '../../../libs/client/index.js';
import { sha256 } from '../../../libs/contracts/digest.js';
import type { Upload } from '../../../libs/contracts/index.js';
import { History } from '../../imports/histories.js';
import { decklog } from '../../terminal/command-line.js';
import type { Scene } from './scene.js';
import { PLACE } from './scripted-host.js';

export const WITHHELD_SECRET = 'a-pasted-secret-of-no-worth';
const ANSWER =
  'There is one file, 😀.txt, and enough has been said of it to be quoted when the message ends.';
/** Too long for an event, so it goes to a blob. */
const LONG_PROMPT = `What is in this folder? Use ${WITHHELD_SECRET}.${' Please.'.repeat(1100)}`;

export async function wholeTurn(scene: Scene, guest: string): Promise<void> {
  const { admin } = scene;
  const { id, session, agent } = await scene.conversation('A turn', 'worktree');
  await admin.createGrant(id, { actor: guest, capabilities: ['observe'], expiresAt: '2999-01-01T00:00:00Z' });
  const upload = await session.upload(textFile('notes.txt'));
  const sent = await session.send(LONG_PROMPT, { attachments: [upload] });
  const item = await agent.beginTurn();
  const call = 'call';
  agent.report(
    { type: 'snapshot-taken', item, edge: 'before', tree: sha256('tree').slice(0, 40) },
    { type: 'message-started', message: 'plan', role: 'assistant' },
    { type: 'text-streamed', message: 'plan', block: 0, kind: 'thinking', text: 'I will look.' },
  );
  agent.say(
    'plan',
    'assistant',
    { type: 'thinking', text: 'I will look.', visibility: 'permitted-visible' },
    { type: 'tool-call', call, name: 'bash', argumentsText: '{"command":"ls"}' },
  );
  agent.report({ type: 'tool-started', message: 'result', call, name: 'bash' });
  agent.ask(call);
  await session.approve(await session.until(({ approvals }) => approvals[0]));
  const held = await session.holdQueued((await session.send('Wait.')).item);
  await session.cancelQueued(await session.editQueued(await session.releaseQueued(held), 'Wait longer.'));
  const edited = await session.updateDraft(await session.createDraft(LONG_PROMPT), `${LONG_PROMPT} Or not.`);
  await session.discardDraft(edited);
  agent.report(
    { type: 'tool-output-streamed', message: 'result', text: '😀.txt', mode: 'append' },
    { type: 'tool-ended', message: 'result', outcome: 'completed', isError: false },
  );
  agent.say('result', 'tool', { type: 'tool-result', call, text: '😀.txt', isError: false });
  agent.report(
    {
      type: 'model-retrying',
      problem: '429 Slow down (retry 1 of 3)',
      code: 'rate-limited',
      attempt: 1,
      maxAttempts: 3,
      delayMs: 0,
    },
    { type: 'message-started', message: 'answer', role: 'assistant' },
    { type: 'text-streamed', message: 'answer', block: 0, kind: 'text', text: ANSWER },
  );
  agent.say('answer', 'assistant', { type: 'text', text: ANSWER });
  const usage = {
    inputTokens: 900,
    outputTokens: 80,
    cacheReadTokens: 7,
    cacheWriteTokens: 6,
    costUsd: 0.25,
  };
  agent.report(
    { type: 'usage-measured', model: 'first-model', usage },
    { type: 'native-entries-found', entries: [{ minted: 'answer', native: 'e4f5' }] },
    { type: 'turn-settled', item, outcome: 'finished' },
    { type: 'snapshot-failed', item, edge: 'after', problem: 'The disk is full.' },
  );
  await sent.ended;

  await admin.switchPlanning(id, true);
  const asked = { parts: [{ text: 'Go on?', options: [], multiple: false, free: true }], plan: '# Steps' };
  agent.report(
    { type: 'background-changed', call, state: 'background' },
    { type: 'own-turn-started', item: 'own-turn' },
    { type: 'background-changed', call, state: 'done' },
    ...['kept', 'dropped'].map((nativeRequest) => ({
      type: 'question-asked' as const,
      nativeRequest,
      call: null,
      asked,
    })),
  );
  await session.answer(await session.until(({ questions }) => questions.length === 2 && questions[0]), [
    ['Accept the plan'],
  ]);
  agent.report({ type: 'own-turn-ended', item: 'own-turn', outcome: 'finished' });
  await session.until(({ conversationStatus }) => conversationStatus?.state === 'idle');

  const compacted = admin.compact(id);
  const { compaction } = await agent.next('compact');
  agent.report({ type: 'compaction-ended', compaction, problem: null });
  await compacted;
  agent.report({ type: 'context-measured', tokens: 1200, window: 200_000 });
  await admin.switchModel(id, { thinking: 'high' });
  await admin.switchPolicy(id, 'auto');
  await admin.reload({ host: scene.host.id });
  await admin.setBudget(id, 25);
  await admin.request('PATCH caps', { body: { eachPerson: 100 } });
  await admin.updateConversation(id, { title: 'A whole turn' });
  await session.forceStop();
  await admin.checkouts.removeWorktree(id);
  await admin.updateConversation(id, { archived: true });
  await admin.updateConversation(id, { archived: false });
}

export async function reviewed(scene: Scene): Promise<void> {
  const { review, checkouts } = scene.admin;
  const { id, session, agent } = await scene.conversation('A review', 'worktree');
  const comment = { path: 'a.txt', line: 1, side: 'new', quote: 'one', text: 'Why?' } as const;
  await review.removeComment(id, (await review.comment(id, comment)).id);
  await review.setViewed(id, { path: 'a.txt', fingerprint: 'f1', viewed: true });
  const sent = await review.send(id, [(await review.comment(id, comment)).id]);
  const item = await agent.beginTurn();
  for (const edge of ['before', 'after'] as const)
    agent.report({ type: 'snapshot-taken', item, edge, tree: sha256(edge).slice(0, 40) });
  agent.report({ type: 'turn-settled', item, outcome: 'finished' });
  await session.endOf(sent);
  await checkouts.undo(id);
  const { conversation: fork } = await checkouts.fork(id);
  for (const each of [id, fork]) await scene.admin.updateConversation(each, { archived: true });
}

export async function mishaps(scene: Scene, guest: string): Promise<void> {
  const { admin } = scene;
  const { id, session, agent } = await scene.conversation('Mishaps');
  const terms = { actor: guest, capabilities: ['observe'], expiresAt: '2999-01-01T00:00:00Z' } as const;
  await admin.revokeGrant(id, (await admin.createGrant(id, terms)).id);
  await session.discardDraft(await session.updateDraft(await session.createDraft('One'), 'Two'));
  await uploadsInVain(session);

  const refused = await session.send('Too much.');
  agent.report({ type: 'prompt-refused', item: (await agent.next('prompt')).item, problem: 'No room.' });
  await refused.ended;

  await session.send('Go on for ever.');
  await agent.beginTurn();
  agent.ask('denied', { allow: false, rule: 'deny ls' });
  agent.ask('always');
  const rule = await admin.alwaysAllow(await session.until(({ approvals }) => approvals[0]), 'workspace');
  await admin.revokeAllowRule(rule.id);
  await session.until(({ approvals }) => approvals.length === 0);
  agent.ask('unanswered');
  await session.until(({ approvals }) => approvals[0]);
  const interrupted = session.interrupt();
  const { stop } = await agent.next('interrupt');
  agent.report({ type: 'turn-checked', stop, turnState: 'interrupted', nativePending: [] });
  await interrupted;

  agent.dies = false;
  await session.forceStop();
  await admin.attestStopped(id, 'I ended the process myself.');
  await admin.resetNativeSession(id);
  await session.recover();
}

export async function importAndContinue({ admin, server }: Scene): Promise<void> {
  const history = new History('pi');
  history.prompt([{ type: 'text', text: 'What is this?' }, history.image()]).reply('A pixel.');
  const file = join(server.home, 'history.jsonl');
  const env = { HOME: server.home, DECKLOG_URL: server.url, DECKLOG_TOKEN: server.adminToken };
  for (const text of [history.text.replace('A pixel.', 'A dot.'), history.text]) {
    writeFileSync(file, text);
    const { code, stderr } = await decklog(env, ['import', file]);
    if (code !== 0) throw new Error(stderr);
  }
  const { items } = await admin.listConversations();
  await admin.imports.continue(items.find(({ title }) => title === 'What is this?')!.conversation, PLACE);
}

async function uploadsInVain(session: Session): Promise<void> {
  const { id, revision } = await session.upload(textFile('unwanted.txt'));
  await session.request({ operation: 'discard-upload', upload: id, revision });

  const file = { filename: 'damaged.txt', mimeType: 'text/plain', size: 1, digest: sha256('a') };
  const current = (): { upload: string; revision: number } => {
    const upload = session.state.uploads.find(({ filename }) => filename === file.filename) as Upload;
    return { upload: upload.id, revision: upload.revision };
  };
  await session.request({ operation: 'begin-upload', ...file });
  await session.request({ operation: 'append-upload', ...current(), offset: 0, dataBase64: btoa('b') });
  await session.request({ operation: 'complete-upload', ...current() });
}

function textFile(filename: string): { filename: string; mimeType: string; bytes: Buffer } {
  return { filename, mimeType: 'text/plain', bytes: Buffer.from(`This is ${filename}.`) };
}
