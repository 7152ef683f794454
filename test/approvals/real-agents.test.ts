import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { replacesFile } from '../../libs/client/index.js';
import { finishTurn } from '../e2e/scenes.js';
import { Service, viaProxy } from '../sandbox/machine.js';
import { describeEachHarness } from '../support/harnesses.js';
import { shell, writeFile } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { until } from '../support/until.js';

const stage = new Stage();
const service = new Service((request, response) =>
  request.url === '/endless' ? response.write('a') : response.end('served'),
);

describeEachHarness('approvals of a real agent', (harness) => {
  it('always allows a command and its host, and cuts the connection when that is revoked', async () => {
    const { owner, session } = await stage.conversation(harness);
    const next = (isHost: boolean) =>
      session.until(({ approvals }) => approvals.find(({ tool }) => (tool === 'network') === isHost));
    const fetching = shell(viaProxy(service.host));
    const sent = await session.send(stage.model.prompt(fetching));
    await owner.alwaysAllow(await next(false), 'conversation');
    const rule = await owner.alwaysAllow(await next(true), 'conversation');
    await sent.ended;
    await session.forceStop();
    await finishTurn(session, stage.model.prompt(fetching));
    expect(said(session, 'tool')).toEqual(Array(2).fill(expect.stringContaining('served')));

    const before = service.requests.length;
    const cut = await session.send(stage.model.prompt(shell(`${viaProxy(service.host)}endless`), fetching));
    await session.approve(await next(false));
    await until(() => service.requests.length > before);
    await owner.revokeAllowRule(rule.id);
    await session.deny(await next(true));
    await cut.ended;
    expect(service.requests.slice(before)).toEqual(['/endless']);
  });

  it('says whether a write replaces a file', async () => {
    const { session } = await stage.conversation(harness);
    const file = join(stage.server.workspace, `${harness}.txt`);
    for (const [content, replaces] of [
      ['first', false],
      ['second', true],
    ] as const) {
      const sent = await session.send(stage.model.prompt(writeFile(file, content)));
      const approval = await session.until(({ approvals }) => approvals[0]);
      expect(replacesFile(approval.intentDisplay.text)).toBe(replaces);
      await session.approve(approval);
      await sent.ended;
      expect(readFileSync(file, 'utf8')).toBe(content);
    }
  });
});
