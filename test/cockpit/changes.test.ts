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
