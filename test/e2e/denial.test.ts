import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describeEachHarness } from '../support/harnesses.js';
import { shell, together, writeFile } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';

const stage = new Stage({ config: 'seats: {pi: {policy: auto-edit}, claude-code: {policy: auto-edit}}' });

describeEachHarness('a denial with an explanation', (harness) => {
  it('lets nothing more of the turn run, and comes before the prompts that waited', async () => {
    const { session } = await stage.conversation(harness);
    const names = ['before', 'command', 'after', 'later'];
    const [before, command, after, later] = names.map((name) => join(stage.server.workspace, harness + name));
    const calls = together(writeFile(before, ''), shell(`touch ${command}`), writeFile(after, ''));
    await session.send(stage.model.prompt(calls, writeFile(later, '')));
    const approval = await session.until(({ approvals }) => approvals[0]);
    await session.send('Waiting');
    // pi runs no call of a message until all are answered.
    const ranBefore = existsSync(before);

    await session.denyAndExplain(approval, await session.createDraft('Not that'));
    await session.until(({ queue }) => said(session, 'user').at(-1) === 'Waiting' && queue.length === 0);
    expect(said(session, 'user').slice(1)).toEqual(['Not that', 'Waiting']);
    expect([before, command, after, later].map(existsSync)).toEqual([ranBefore, false, false, false]);
    expect(stage.model.rejections).toEqual([]);
  });
});
