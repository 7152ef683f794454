import { readFileSync } from 'node:fs';
import { finishTurn } from '../e2e/scenes.js';
import { shell } from '../support/scripted-model.js';
import { Stage } from '../support/stage.js';
import { Repository } from '../worktrees/repository.js';
import { DESKTOP, PHONE } from './chromium.js';
import { Browsers, describeInChromium } from './visitor.js';

describeInChromium('changes in the cockpit', () => {
  const stage = new Stage({ config: 'seats: { claude-code: { policy: auto } }' });
  const browsers = new Browsers();

  it('starts an agent in a worktree, shows its changes by file and turn, and keeps unsaved work', async () => {
    const source = 'export function retry(work) {\n  const delay = 100;\n  return later(work, delay);\n}\n';
    new Repository(stage.server.workspace, { 'src/retry.js': source, 'dos.txt': 'one\ntwo\n' });
    const owner = await stage.person();
    const desk = await browsers.signIn(owner, '', DESKTOP);
    await desk.press('New conversation');
    await desk.sees('on its own branch', desk.page.getByRole('dialog'));
    await desk.inspect('new-in-worktree');
    await desk.press('Start');
    await desk.press('Changes');
    await desk.sees('Nothing has changed');

    const id = (await owner.listConversations()).items[0].conversation;
    const session = await owner.attach(id);
    await session.takeOver();
    for (const command of [
      "sed -i 's/100/100 * 2 ** attempt/' src/retry.js",
      "echo '<img src=x onerror=alert(1)>' > page.html; echo x > .envrc; printf 'a\\0' > logo.png; sed -i 's/$/\\r/' dos.txt",
    ])
      await finishTurn(session, stage.model.prompt(shell(command)));
    for (const text of [
      '5 files',
      'line endings only',
      'oneLF',
      'oneCRLF',
      '2 ** attempt',
      '<img src=x',
      'Not shown: it is binary',
      'Protected: tools run',
    ])
      await desk.sees(text);
    await desk.inspect('changes');

    await session.forceStop();
    const phone = await browsers.signIn(owner, `/conversations/${id}/changes`, PHONE);
    await phone.sees('5 files');
    await phone.inspect('changes');
    await phone.labelled('Show').selectOption('1');
    await phone.page.reload();
    await phone.sees('1 file');
    await phone.press('Remove worktree…');
    await phone.press('Remove');
    await phone.sees('The worktree is kept, since it has 5 uncommitted files.');
  });

  it('reviews on a phone: comments, ticks, the patch, an undo and a fork', async () => {
    const app = new Repository(stage.server.workspace, { 'list.txt': 'one\ntwo\n' });
    const owner = await stage.person();
    const start = { seat: 'claude-code', workspace: 'main', isolation: 'worktree' } as const;
    const { conversation: id } = await owner.createConversation(start);
    const session = await owner.attach(id);
    await session.takeOver();
    await finishTurn(
      session,
      stage.model.prompt(shell('sed -i s/two/three/ list.txt; echo new > notes.txt')),
    );
    session.close();
    const phone = await browsers.signIn(owner, `/conversations/${id}/changes`, PHONE);
    await phone.sees('2 uncommitted. Up to date with main.');
    await phone.press('Comment on line 2');
    await phone.labelled('Comment').fill('<img src=x onerror=alert(1)> Why three?');
    await phone.press('Add comment');
    await phone.labelled('Viewed notes.txt').tap();
    await phone.sees('2 files, 1 viewed');
    const { person } = await stage.join(id);
    await person.review.comment(id, { path: 'list.txt', line: 2, side: 'new', quote: 'gone', text: 'Stale' });
    await phone.sees('Outdated comments');
    await phone.page.reload();
    await phone.sees('Why three?');
    await phone.inspect('review');
    const [download] = await Promise.all([
      phone.page.waitForEvent('download'),
      phone.press('Download patch'),
    ]);
    app.checkPatch(readFileSync(await download.path(), 'utf8'));
    await phone.press('Undo…');
    await phone.press('Undo');
    await phone.sees('Nothing has changed');
    await phone.inspect('undone');
    await phone.press('Take it back');
    await phone.sees('2 files, 1 viewed');
    await phone.press('Send…');
    await phone.sees('list.txt:2', phone.page.getByRole('dialog'));
    await phone.inspect('send-comments');
    await phone.press('Send');
    await phone.page.waitForURL(`**/conversations/${id}`);
    await phone.sees('Address these review comments');
    await phone.press('Changes');
    await phone.press('Fork…');
    await phone.press('Fork');
    await phone.sees('forked this from');
    await phone.inspect('fork');
  });

  it('warns when agents share a folder', async () => {
    const { id, owner } = await stage.conversation('claude-code');
    await stage.conversation('claude-code');
    const phone = await browsers.signIn(owner, `/conversations/${id}`, PHONE);
    await phone.sees('shares its folder with 1 other');
    await phone.inspect('shared-folder');
    await phone.press('Dismiss');
    await phone.page.getByText('shares its folder').waitFor({ state: 'detached' });
  });
});
