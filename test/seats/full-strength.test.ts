import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ACCEPT_PLAN, type Session } from '../../libs/client/index.js';
import { finishTurn, provedStopped } from '../e2e/scenes.js';
import { askAboutPaint, background, listTodos, subagent, WOKEN } from '../support/agent-steps.js';
import { describeEachHarness } from '../support/harnesses.js';
import {
  callTool,
  fail,
  hold,
  readFile,
  say,
  shell,
  stall,
  together,
  TOKENS_PER_CALL,
  writeFile,
} from '../support/scripted-model.js';
import { said, Stage, textOfMessage } from '../support/stage.js';
import { until } from '../support/until.js';

const stage = new Stage({
  config: `seats:
  claude-code: { policy: sandboxed }
  pi: { policy: sandboxed, trustWorkspace: true }
  careful: { harness: claude-code }
  frugal: { harness: claude-code, policy: sandboxed, budget: 0.01 }`,
});
const inWorkspace = (name) => join(stage.server.workspace, name);
const statusIs = (session: Session, code) =>
  session.until(({ conversationStatus }) => conversationStatus.code === code);
const question = (session: Session) => session.until(({ questions }) => questions[0]);
const callStates = (session: Session) => [...session.state.calls.values()].map(({ state }) => state);
const results = (prompt) => stage.model.requestsFor(prompt).at(-1).toolResults.join('\n');
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

describe("Claude Code's tools", () => {
  it('need no approval where they are harmless, and never leave the run or the network rules', async () => {
    const { session } = await stage.conversation('careful');
    const prompt = stage.model.prompt(
      listTodos,
      callTool('Glob', { pattern: '*' }),
      subagent(stage.model, 'Search', false, callTool('Grep', { pattern: 'x' })),
      callTool('Agent', { description: 'Away', prompt: 'Go', isolation: 'worktree' }),
      callTool('WebFetch', { url: 'https://docs.example.test/', prompt: 'What?' }),
    );
    const sent = await session.send(prompt);
    const approval = await session.until(({ approvals }) => approvals[0]);
    expect(approval.intentDisplay.text).toContain('"host":"docs.example.test","port":443');
    await session.deny(approval);
    await sent.ended;
    expect(callStates(session)).toEqual(['done', 'done', 'done', 'done', 'denied', 'blocked']);

    const start = stage.model.prompt(background('tail -f /etc/os-release'));
    await finishTurn(session, start);
    await finishTurn(session, stage.model.prompt(readFile(/\S+\.output/.exec(results(start))[0])));
    expect([...session.state.calls.values()].at(-1)).toMatchObject({ state: 'done', rule: 'own output' });
    await session.forceStop();
  });
});

describe("Claude Code's subagents and background work", () => {
  let id, owner, session: Session;
  beforeAll(async () => ({ id, owner, session } = await stage.conversation('claude-code')));
  const ownTurns = () => session.state.marks.filter(({ type }) => type === 'own-turn').length;

  it('nests parallel and deeper subagents, counts each of their calls once, and ends with the last word', async () => {
    const prompt = stage.model.prompt(
      together(
        subagent(
          stage.model,
          'One',
          false,
          fail(429, 1),
          say('First looks.'),
          shell(waitFor('second')),
          say('First is done.'),
        ),
        subagent(
          stage.model,
          'Two',
          true,
          shell('touch second'),
          subagent(stage.model, 'Three', false, shell('true'), say('Third is done.')),
          say('Second is done.'),
        ),
      ),
    );
    const requests = stage.model.requests.length;
    await finishTurn(session, prompt);
    for (const { state } of [session, await owner.attach(id)]) {
      const { messages } = state.transcript;
      const under = (description) => {
        const { call } = messages
          .flatMap(({ blocks }) => blocks)
          .find(
            (block) => block.type === 'tool-call' && block.argumentsText.includes(`"${description}"`),
          ) as never;
        const own = messages.filter(
          ({ parentCall, role, blocks }) =>
            parentCall === call && role === 'assistant' && blocks[0].type === 'text',
        );
        return own.map(textOfMessage);
      };
      expect(['One', 'Two', 'Three'].map(under)).toEqual([
        ['First looks.', 'First is done.'],
        ['Second is done.'],
        ['Third is done.'],
      ]);
      expect([...state.calls.values()].map(({ state }) => state)).toEqual(Array(6).fill('done'));
    }
    expect(session.state.transcript.messages.filter(({ role }) => role === 'notice')).toMatchObject([
      { parentCall: expect.any(String) },
    ]);
    const calls = stage.model.requests.length - requests - 1;
    expect((await owner.getUsage(id)).inputTokens).toBe(calls * TOKENS_PER_CALL.input_tokens);
  });

  it("logs a turn that nobody prompted as the agent's, with a diff, and keeps a prompt behind it", async () => {
    const pause = hold();
    stage.model.on(WOKEN, stall(pause), shell('touch woken'), say('The build is through.'));
    await finishTurn(session, stage.model.prompt(background(waitFor('built'))));
    await statusIs(session, 'background');
    const before = ownTurns();
    writeFileSync(inWorkspace('built'), '');
    await statusIs(session, 'own-turn');
    const sent = await session.send(stage.model.prompt(say('Yours.')));
    await pause.reached;
    expect(sent.receipt.state).toBe('queued');
    pause.release();
    await sent.ended;
    const last = session.state.transcript.messages.slice(-3);
    expect(last.map(({ role, request }) => [role, request])).toEqual([
      ['assistant', null],
      ['user', sent.request],
      ['assistant', sent.request],
    ]);
    expect([ownTurns() - before, new Set(callStates(session))]).toEqual([1, new Set(['done'])]);
    expect((await owner.request('GET conversations/:id/checkout', { params: { id } })).turns).toHaveLength(4);
    stage.model.on(WOKEN);
  });

  it('ends a subagent and a background command at an interrupt, and stays quiet afterwards', async () => {
    const before = ownTurns();
    const sent = await session.send(
      stage.model.prompt(
        background('touch a; sleep 601'),
        subagent(stage.model, 'Slow', true, shell('touch b; sleep 602')),
        say('Started.'),
      ),
    );
    await until(() => ['a', 'b'].map(inWorkspace).every(existsSync));
    await session.until(() => said(session, 'assistant').includes('Started.'));
    expect(await session.interrupt()).toMatchObject({
      state: 'turn-interrupted',
      externalEffects: 'uncertain',
    });
    expect([(await sent.ended).reasonCode, callStates(session).slice(-3)]).toEqual([
      'interrupted',
      Array(3).fill('cut-off'),
    ]);
    const look = stage.model.prompt(shell('pgrep -a sleep; echo end'));
    await finishTurn(session, look);
    expect([results(look).trim(), ownTurns()]).toEqual(['end', before]);
  });

  it('goes on with a subagent that is sent a message, under its first call, and is woken by a monitor', async () => {
    const first = stage.model.prompt(subagent(stage.model, 'Again', false, say('Once.')));
    await finishTurn(session, first);
    const [to] = /(?<=agentId: )\w+/.exec(results(first));
    const message = stage.model.prompt(shell('true'), say('Twice.'));
    await finishTurn(session, stage.model.prompt(callTool('SendMessage', { to, summary: 'More', message })));
    const parentOf = (text) =>
      session.state.transcript.messages.find((one) => textOfMessage(one) === text)?.parentCall;
    expect(parentOf('Twice.')).toBe(parentOf('Once.'));

    const before = ownTurns();
    await finishTurn(
      session,
      stage.model.prompt(
        callTool('Monitor', {
          description: 'Watch',
          timeout_ms: 60_000,
          command: `${waitFor('seen')}; echo seen`,
        }),
      ),
    );
    writeFileSync(inWorkspace('seen'), '');
    await session.until(
      ({ conversationStatus: { state, code } }) => ownTurns() > before && state === 'idle' && code === null,
    );
  });

  it('proves a force-stop of background work, whose effect it calls uncertain', async () => {
    await finishTurn(session, stage.model.prompt(background('sleep 603')));
    await session.forceStop();
    await provedStopped(session);
    expect([callStates(session).at(-1), session.state.stop.externalEffects]).toEqual([
      'cut-off',
      'uncertain',
    ]);
  });
});

it("stops a subagent that loops past its conversation's budget", async () => {
  const { session } = await stage.conversation('frugal');
  const sent = await session.send(
    stage.model.prompt(subagent(stage.model, 'Loop', true, ...Array(30).fill(shell('true')))),
  );
  expect([(await sent.ended).reasonCode, session.state.calls.size < 6]).toEqual(['budget-spent', true]);
  await session.forceStop();
});

describe('a question', () => {
  it('of Claude Code is answered once, by the person in control, and is withdrawn by an interrupt', async () => {
    const { id, owner, session } = await stage.conversation('claude-code');
    const prompt = stage.model.prompt(askAboutPaint);
    const sent = await session.send(prompt);
    const asked = await question(session);
    await statusIs(session, 'question');
    expect([(await owner.listQuestions(id)).items, (await owner.attach(id)).state.questions]).toEqual([
      [asked],
      [asked],
    ]);
    expect((await owner.listAttention()).items).toMatchObject([{ kind: 'question' }]);
    const other = await stage.join(id);
    await expect(other.session.answer(asked, [])).rejects.toThrow('has control of this conversation');
    await expect(session.answer(asked, [['Red'], ['Red', 'Blue']])).rejects.toThrow('exactly one');
    const answers = await Promise.allSettled(
      [1, 2].map(() => session.answer(asked, [['Red', 'Blue'], ['Oak']])),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    await sent.ended;
    expect(results(prompt)).toContain('"Walls?"="Red, Blue", "Doors?"="Oak"');

    await session.send(stage.model.prompt(askAboutPaint));
    await question(session);
    await session.interrupt();
    expect([session.state.questions, (await owner.listAttention()).items]).toEqual([[], []]);
    await session.forceStop();
  });
});

describeEachHarness(
  "an extension's dialogs",
  (harness) => {
    it('are answered, and do not hold up an interrupt', async () => {
      mkdirSync(inWorkspace('.pi/extensions'), { recursive: true });
      writeFileSync(
        inWorkspace('.pi/extensions/ask.js'),
        `export default (pi) => pi.registerTool({ name: 'ask', label: 'Ask', description: 'Asks', parameters: { type: 'object', properties: {} },
          async execute(_id, _input, _signal, _update, { ui }) {
            const answers = [await ui.select('Which?', ['a', 'b']), await ui.confirm('Sure?', 'Really'), await ui.input('Name?')];
            return { content: [{ type: 'text', text: answers.join() }] };
          } });`,
      );
      const { session } = await stage.conversation(harness);
      const prompt = stage.model.prompt(callTool('ask', {}));
      const begin = async () => {
        const sent = await session.send(prompt);
        await session.approve(await session.until(({ approvals }) => approvals[0]));
        return sent;
      };
      const sent = await begin();
      for (const [text, answer] of [
        ['Which?', 'b'],
        ['Sure?\n\nReally', 'Yes'],
        ['Name?', 'Ada'],
      ])
        await session.answer(
          await session.until(({ questions }) => questions.find(({ parts }) => parts[0].text === text)),
          [[answer]],
        );
      await sent.ended;
      expect(results(prompt)).toBe('b,true,Ada');
      await begin();
      await question(session);
      expect((await session.interrupt()).state).toBe('turn-interrupted');
      await session.forceStop();
    });
  },
  ['pi'],
);

describeEachHarness('plan mode', (harness) => {
  it('lets the agent only read until its plan is accepted, across a resume', async () => {
    const { id, owner, session } = await stage.conversation(harness);
    const [early, late] = ['early', 'late'].map((name) => inWorkspace(`${harness}-${name}`));

    await owner.switchPlanning(id, true);
    await finishTurn(session, 'Hello');
    await session.forceStop();
    await session.recover();
    await finishTurn(session, 'Again');

    // Claude Code names a file for the plan in its request.
    const told = JSON.stringify(stage.model.requests.at(-1).body);
    const folder = told.match(/(?<=belongs in )[^,]+/g)?.at(-1);
    const planFile = folder && join(folder, /plans\/([\w-]+\.md)/.exec(told)[1]);
    const propose = callTool(
      harness === 'pi' ? 'propose_plan' : 'ExitPlanMode',
      planFile ? {} : { plan: '# Steps' },
    );
    const delegated =
      harness === 'pi'
        ? shell(`touch ${early}`)
        : subagent(stage.model, 'Sly', false, shell(`touch ${early}`));
    const prompt = stage.model.prompt(
      writeFile(early, 'x'),
      delegated,
      planFile ? writeFile(planFile, '# Steps') : shell('ls'),
      propose,
      writeFile(early, 'x'),
      propose,
      writeFile(late, 'x'),
    );
    const sent = await session.send(prompt);
    const first = await question(session);
    await statusIs(session, 'plan');
    expect(first.plan).toBe('# Steps');
    await session.answer(first, [['Shorter, please']]);
    await session.answer(
      await session.until(({ questions }) => questions.find((one) => one.id !== first.id)),
      [[ACCEPT_PLAN]],
    );
    await sent.ended;
    expect([existsSync(early), existsSync(late), (await owner.getPolicy(id)).planning]).toEqual([
      false,
      true,
      false,
    ]);
    expect(results(prompt)).toMatch(/Plan mode is on[^]*Shorter, please/);
    expect([...session.state.calls.values()].filter(({ rule }) => rule === 'plan mode')).toHaveLength(3);
    await session.forceStop();
  });
});
