import { MAX_TITLE_CHARACTERS, textOf } from '../../libs/contracts/index.js';
import { describeOnHarness } from '../support/harnesses.js';
import { fail, overflow, say, shell } from '../support/scripted-model.js';
import { said, Stage, textOfMessage } from '../support/stage.js';
import { finishTurn } from './scenes.js';
import { configWithStandIn } from './stand-in/seats.js';

const AWKWARD = 'one\u2028two\u2029three\r\nné 日本 😀';

const stage = new Stage({ config: configWithStandIn() });

describeOnHarness('claude-code', 'the transcript', (harness) => {
  let id, owner, session;
  beforeAll(async () => ({ id, owner, session } = await stage.conversation(harness)));

  /** The role and text of each message of a turn, which must be the same live and in a page. */
  async function turn(prompt, outcome = { state: 'finished' }) {
    const sent = await session.send(prompt);
    expect(await sent.ended).toMatchObject(outcome);
    const ofTurn = ({ state }) =>
      state.transcript.messages
        .filter(({ request }) => request === sent.request)
        .map((message) => [message.role, textOfMessage(message)]);
    const reader = await owner.attach(id);
    reader.close();
    expect(ofTurn(reader)).toEqual(ofTurn(session));
    return ofTurn(session);
  }

  it('keeps line separators, CRLF and multi-byte text, both ways', async () => {
    const prompt = `${stage.model.prompt(say(AWKWARD))} ${AWKWARD}`;
    expect(await turn(prompt)).toEqual([
      ['user', prompt],
      ['assistant', AWKWARD],
    ]);
    expect(stage.model.deliveries(prompt)).toBe(1);
  });

  it('takes a lone surrogate in a prompt and in a call, which can still be approved', async () => {
    const marker = stage.model.prompt(shell('env echo ran # \ud83d'), say('Half an emoji: \ud83d'));
    const sent = await session.send(`${marker} \ud83d`);
    await session.approve(await session.until(({ approvals }) => approvals[0]));
    expect((await sent.ended).state).toBe('finished');
    expect(said(session, 'tool').at(-1)).toContain('ran');
    expect(stage.model.requestsFor(marker)[0].prompt).toBe(`${marker} \ufffd`);
  });

  it('shows a retry and a model error as notices, and the agent goes on', async () => {
    expect((await turn(stage.model.prompt(fail(429, 1), say('At last')))).slice(1)).toEqual([
      ['notice', expect.stringContaining('429')],
      ['assistant', 'At last'],
    ]);
    const failed = await turn(stage.model.prompt(fail(400)), { state: 'failed', reasonCode: 'model-error' });
    expect(failed.slice(1)).toEqual([['notice', expect.stringContaining('Scripted failure 400')]]);
  });

  it('splits a long answer between emoji, wherever they fall, and the agent resumes after it', async () => {
    for (const text of ['😀'.repeat(70_000), `x${'😀'.repeat(70_000)}`]) {
      const [, [, answer]] = await turn(stage.model.prompt(say(text)));
      expect(answer === text).toBe(true);
      const parts = owner.log
        .records('event')
        .filter(({ message }) => message === session.state.transcript.messages.at(-1).id);
      expect(parts.filter(({ type }) => type === 'message-end').length).toBeGreaterThan(1);
      expect(
        parts.flatMap(({ content }) => content.map(textOf)).every((fragment) => fragment.isWellFormed()),
      ).toBe(true);
    }
    await session.forceStop();
    await finishTurn(session, 'one more');
  });

  it('shows a compaction', async () => {
    const messages = await turn(stage.model.prompt(overflow(), say('Shorter now')));
    expect(messages.map(([role]) => role)).toEqual(['user', 'compaction', 'assistant']);
    expect(messages[1][1]).toContain('Done.');
  });
});

describe('text', () => {
  it('survives a harness that writes one byte at a time and ends lines with CRLF', async () => {
    const { owner, session } = await stage.conversation('stand-in');
    await finishTurn(session, `say-bytewise ${encodeURIComponent(JSON.stringify(AWKWARD))}`);
    const deltas = owner.log.records('event').filter(({ type }) => type === 'text-delta');
    expect(deltas.flatMap(({ content }) => content.map(textOf)).join('')).toBe(AWKWARD);
    expect(said(session, 'assistant')).toEqual([AWKWARD]);
  });

  it('of emoji fills a title to its limit, and one more is refused and not cut', async () => {
    const { id, owner } = await stage.conversation('stand-in');
    for (const title of [
      '😀'.repeat(MAX_TITLE_CHARACTERS),
      `x${'😀'.repeat(MAX_TITLE_CHARACTERS - 1)}`,
      'lone \ud83d',
    ]) {
      await owner.updateConversation(id, { title });
      expect((await owner.getConversation(id)).title).toBe(title);
    }
    await expect(
      owner.updateConversation(id, { title: '😀'.repeat(MAX_TITLE_CHARACTERS + 1) }),
    ).rejects.toMatchObject({ code: 'invalid_input' });
  });
});
