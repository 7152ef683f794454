import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/until.js';
import { filter, firstValueFrom } from 'rxjs';
import { describeEachHarness } from '../support/harnesses.js';
import { fail, hold, say, shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';

const stage = new Stage();

describeEachHarness('the status and the marks', (harness) => {
  let id, owner, session;
  beforeAll(async () => ({ id, owner, session } = await stage.conversation(harness)));

  const statusIs = (state) =>
    session.until(({ conversationStatus }) => conversationStatus.state === state && conversationStatus);
  const latest = (type) => session.state.marks.findLast((mark) => mark.type === type);
  const lastCall = () => [...session.state.calls.values()].at(-1);

  it('says what failed, in the same words live, in a list and to a subscriber', async () => {
    const heard = firstValueFrom(
      owner.subscribe('catalogue', id).pipe(filter(({ status }) => status.state === 'failed')),
    );
    await (
      await session.send(stage.model.prompt(fail(429, 1), fail(400)))
    ).ended;
    const status = await statusIs('failed');
    expect(status).toMatchObject({ label: 'Failed', code: 'request-refused', next: ['try-again'] });
    expect([
      (await heard).status,
      await owner.getStatus(id),
      (await owner.listConversations()).statuses[id],
    ]).toEqual([status, status, status]);
    expect(latest('retry')).toMatchObject({ code: 'rate-limited', attempt: 1 });
    expect(said(session, 'notice').join()).toMatch(/^[^{]*400 Scripted failure 400[^{]*$/);
  });

  it('names who denied a call', async () => {
    const sent = await session.send(stage.model.prompt(shell('touch denied'), say('Very well')));
    await statusIs('needs-you');
    expect(lastCall().state).toBe('waiting');
    await session.deny(await session.until(({ approvals }) => approvals[0]));
    await sent.ended;
    expect(lastCall()).toMatchObject({ state: 'denied', text: `Denied by ${session.state.grant.actor}` });
  });

  it('marks an interrupted answer', async () => {
    await session.send(
      stage.model.prompt(say('This is the first half of a long answer', hold(), 'and the rest')),
    );
    const answer = await session.until(({ transcript }) =>
      transcript.messages.find(({ state, role }) => state === 'streaming' && role === 'assistant'),
    );
    await session.interrupt();
    expect(await statusIs('idle')).toMatchObject({ code: 'interrupted' });
    expect([latest('cut-answer').message, latest('stop').after]).toEqual([answer.id, answer.id]);
  });

  it('names the processes and the call that a force-stop ended', async () => {
    await session.send(stage.model.prompt(shell("bash -c 'touch begun; sleep 600; true'")));
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    await until(() => existsSync(join(stage.server.workspace, 'begun')));
    rmSync(join(stage.server.workspace, 'begun'));
    await session.forceStop();
    await session.recover();
    expect(lastCall().state).toBe('cut-off');
    expect(latest('stop')).toMatchObject({ outcome: 'proved', uncertainCalls: [lastCall().id] });
    expect(latest('stop').processes.map(({ command }) => command)).toContain('bash');
  });

  it('has them all after a reload, page by page, and after a time away', async () => {
    const reader = await owner.attach(id);
    const shown = ({ state }) => [state.conversationStatus, state.calls, new Set(state.marks)];
    expect(shown(reader)).toEqual(shown(session));

    const paged = [];
    for (
      let cursor = '';
      cursor !== null;
      cursor = (await owner.getPage(id, { cursor, limit: 2 })).nextCursor
    )
      paged.push(...(await owner.getMarks(id, { cursor, limit: 2 })).items);
    expect(new Set(paged)).toEqual(new Set([...session.state.marks, ...session.state.calls.values()]));

    reader.reconnect();
    await session.interrupt();
    await reader.until(
      ({ status, transcript }) =>
        status === 'live' && transcript.sequence === session.state.transcript.sequence,
    );
    expect(shown(reader)).toEqual(shown(session));
  });
});
