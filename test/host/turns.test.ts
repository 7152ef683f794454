import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf, type Observation } from '../../libs/contracts/index.js';
import { describeEachHarness, DUMMY_KEY } from '../support/harnesses.js';
import * as steps from '../support/scripted-model.js';
import {
  callTool,
  fail,
  hold,
  say,
  ScriptedModel,
  shell,
  think,
  together,
} from '../support/scripted-model.js';
import { eventually, HostUnderTest, ofType, seat, textsOf, type RunUnderTest } from './host-under-test.js';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const outcomes = (seen: Observation[]) => ofType(seen, 'tool-ended').map(({ outcome }) => outcome);
const settledAs = (seen: Observation[]) => ofType(seen, 'turn-settled').map(({ outcome }) => outcome);
const streamed = (seen: Observation[]) =>
  ofType(seen, 'text-streamed').reduce((all, { text }) => all + text, '');

describeEachHarness('turns of one run', (harness) => {
  let model: ScriptedModel;
  let site: HostUnderTest;
  let run: RunUnderTest;
  const made = (name: string) => existsSync(join(site.workspace, name));

  beforeAll(async () => {
    model = await ScriptedModel.start();
    site = new HostUnderTest(model.url);
    const env = { DECKLOG_ADMIN_TOKEN: 'admin-token', UNLISTED: 'unlisted-value', LISTED: 'listed-value' };
    await site.open([seat(harness, { env: ['LISTED', 'DECKLOG_ADMIN_TOKEN'] })], env);
    run = await site.ready(harness);
  });

  afterAll(async () => {
    await site.dispose().finally(() => model.stop());
  });

  it('reports a prompt, thinking, text and cost, and nothing else', async () => {
    const prompt = `${model.prompt(think('Let me see.'), say('One\u2028two 😀'))} a\u2028b`;
    const seen = await run.turn(prompt);

    expect(seen.slice(0, 3).map(({ type }) => type)).toEqual([
      'prompt-acknowledged',
      'message-ended',
      'turn-started',
    ]);
    expect(ofType(seen, 'message-ended')).toMatchObject([
      { role: 'user', content: [{ type: 'text', text: prompt }] },
      {
        role: 'assistant',
        content: [
          { type: 'thinking', block: 0, text: 'Let me see.', visibility: 'permitted-visible' },
          { type: 'text', block: 1, text: 'One\u2028two 😀' },
        ],
      },
    ]);
    expect(ofType(seen, 'text-streamed')).toMatchObject([
      { kind: 'thinking', block: 0 },
      { kind: 'text', block: 1 },
    ]);
    const measured = ofType(seen, 'usage-measured');
    expect(measured).toMatchObject([{ usage: { inputTokens: 1000, outputTokens: 100 } }]);
    expect(measured[0]!.usage.costUsd).toBeGreaterThan(0);
    expect(settledAs(seen)).toEqual(['finished']);
  });

  it('shows hidden thinking as unavailable', async () => {
    const seen = await run.turn(model.prompt(steps.thinkHidden(), say('Seen')));
    expect(ofType(seen, 'message-ended')[1]!.content).toMatchObject([
      { type: 'thinking', text: '', visibility: 'unavailable' },
      { type: 'text', text: 'Seen' },
    ]);
    expect(ofType(seen, 'text-streamed')).toMatchObject([{ block: 1, text: 'Seen' }]);
  });

  it('holds a call until it is answered, and takes only the first answer', async () => {
    run.prompt(model.prompt(say('Running'), shell('touch gated; echo made')));
    const question = await run.next('decision-requested');
    const call = ofType(run.latest, 'message-ended').at(-1)!.content[1];
    expect(call).toMatchObject({ type: 'tool-call', call: question.call, name: question.tool });
    expect(question).toMatchObject({ dialogForm: 'permission' });
    expect(question.verdicts).toEqual({});
    expect(question.intent).toBe(
      `{"arguments":{"command":"touch gated; echo made"},"tool":"${question.tool}"}`,
    );
    expect(await run.check('reconcile')).toMatchObject({ turnState: 'input-reconciled', nativePending: [] });
    expect(made('gated')).toBe(false);

    run.answer(question, true);
    run.answer(question, false);
    await run.next('turn-settled');
    expect(made('gated')).toBe(true);
    expect(ofType(run.latest, 'tool-started')).toMatchObject([{ call: question.call }]);
    expect(outcomes(run.latest)).toEqual(['completed']);
    expect(textsOf(run.latest, 'tool')[0]!.trim()).toBe('made');
    expect(ofType(run.latest, 'usage-measured').map(({ usage }) => usage.inputTokens)).toEqual([1000, 1000]);
  });

  it('tells apart a denied call, a failed one and one to no tool', async () => {
    const prompt = model.prompt(
      together(shell('touch denied'), shell('exit 3')),
      callTool('no such/tool', {}),
    );
    const seen = await run.turn(prompt, { answers: [false, true] });
    expect(made('denied')).toBe(false);
    expect(outcomes(seen)).toEqual(['not-started', 'completed', 'not-started']);
    expect(ofType(seen, 'tool-ended').map(({ isError }) => isError)).toEqual([true, true, true]);
    expect(model.requestsFor(prompt)[1]!.toolResults[0]).toContain('The owner said no.');
  });

  it('gives each call its own id, whatever the model called it', async () => {
    const seen = await run.turn(
      model.prompt(shell('echo 1', 'call_1|fc/2+='), shell('echo 2', 'call_1|fc/2+=')),
    );
    const calls = ofType(seen, 'decision-requested').map(({ call }) => call);
    expect(new Set(calls).size).toBe(2);
    expect(ofType(seen, 'tool-started').map(({ call }) => call)).toEqual(calls);
  });

  it('gives each result to its own call when one message repeats an id', async () => {
    const prompt = model.prompt(together(shell('echo ran', 'same'), shell('echo denied', 'same')));
    const seen = await run.turn(prompt, { answers: [true, false] });
    const outcomeOf = new Map(ofType(seen, 'tool-ended').map(({ message, outcome }) => [message, outcome]));
    expect(ofType(seen, 'tool-started').map(({ message }) => outcomeOf.get(message))).toEqual([
      'completed',
      'not-started',
    ]);
  });

  it("asks about file tools too, with the policy's verdict", async () => {
    const file = join(site.workspace, 'note.txt');
    const seen = await run.turn(
      model.prompt(steps.writeFile(file, 'old'), steps.readFile(file), steps.editFile(file, 'old', 'new')),
    );
    expect(ofType(seen, 'decision-requested').map(({ verdicts }) => verdicts.ask?.allow)).toEqual([
      undefined,
      true,
      undefined,
    ]);
    expect(readFileSync(file, 'utf8')).toBe('new');
  });

  it('passes on only the listed environment, and masks the key', async () => {
    const pause = hold();
    const speech = say('It is ', DUMMY_KEY.slice(0, 9), pause, DUMMY_KEY.slice(9), '.');
    const turn = run.turn(model.prompt(shell(`env; : ${DUMMY_KEY}`), speech));
    await eventually(() => streamed(run.latest) === 'It is ');
    pause.release();
    const seen = await turn;
    expect(streamed(seen)).toBe('It is [masked].');
    const [env] = textsOf(seen, 'tool');
    expect(env).toContain('LISTED=listed-value');
    expect(env).toContain('ANTHROPIC_API_KEY=key-stand-in');
    expect(env).not.toMatch(/DECKLOG_|unlisted-value/);
  });

  it('leaves commands and paths in a prompt as text', async () => {
    writeFileSync(join(site.root, 'outside.txt'), 'words-from-outside');
    const prompt = `/clear @${join(site.root, 'outside.txt')}`;
    expect(settledAs(await run.turn(prompt))).toEqual(['finished']);
    expect(model.deliveries(prompt)).toBe(1);
    expect(JSON.stringify(model.requests.at(-1))).not.toContain('words-from-outside');
  });

  it('drops a repeated effect, and refuses a second prompt during a turn', async () => {
    const pause = hold();
    const prompt = model.prompt(say('Half', pause));
    run.prompt(prompt, [], 'effect-1');
    run.prompt(prompt, [], 'effect-1');
    await pause.reached;
    expect(ofType(run.latest, 'prompt-refused')).toEqual([]);
    run.prompt('another');
    await run.next('prompt-refused');
    pause.release();
    await run.next('turn-settled');
    expect([model.deliveries(prompt), model.deliveries('another')]).toEqual([1, 0]);
  });

  it('reports a retry, and a failure as a notice', async () => {
    const retried = await run.turn(model.prompt(fail(429, 1), say('At last')));
    expect(ofType(retried, 'model-retrying')).toMatchObject([{ problem: expect.stringContaining('429') }]);
    expect([textsOf(retried, 'assistant'), settledAs(retried)]).toEqual([['At last'], ['finished']]);

    const failed = await run.turn(model.prompt(fail(400)));
    expect(textsOf(failed, 'notice')).toEqual([expect.stringContaining('Scripted failure 400')]);
    expect([textsOf(failed, 'assistant'), settledAs(failed)]).toEqual([[], ['model-error']]);
  });

  it('delivers an image as an image, and a file that can be read unasked', async () => {
    const image = site.attachment('dot.png', 'image/png', Buffer.from(PIXEL, 'base64'));
    const file = site.attachment('../../a "b".txt', 'text/plain', Buffer.from('attached words'));
    const prompt = model.prompt(say('Got them'));
    const seen = await run.turn(prompt, { attachments: [image, file] });
    expect(seen.slice(0, 2).map(({ type }) => type)).toEqual([
      'attachments-delivered',
      'prompt-acknowledged',
    ]);
    expect(seen[2]).toMatchObject({
      content: [{ text: prompt }, { attachment: image.upload }, { attachment: file.upload }],
    });
    const [request] = model.requestsFor(prompt);
    expect(request!.images).toEqual([{ mimeType: 'image/png', data: PIXEL }]);

    const path = /txt" is at (\S+)/.exec(request!.prompt)![1]!;
    const read = await run.turn(model.prompt(steps.readFile(path)));
    expect(ofType(read, 'decision-requested')).toMatchObject([{ verdicts: { ask: { allow: true } } }]);
    expect(textsOf(read, 'tool')[0]).toContain('attached words');

    // Only with no sandbox could the agent do this itself.
    execFileSync('ln', ['-sf', `${site.root}/outside.txt`, path]);
    const swapped = await run.turn(model.prompt(steps.readFile(path)), { answers: [false] });
    expect(ofType(swapped, 'decision-requested').map(({ verdicts }) => verdicts)).toEqual([{}]);
  });

  it('delivers an image that comes with no text', async () => {
    await run.turn('', {
      attachments: [site.attachment('dot.png', 'image/png', Buffer.from(PIXEL, 'base64'))],
    });
    expect(model.requests.at(-1)).toMatchObject({ images: [{ data: PIXEL }] });
  });

  it('refuses a prompt whose attachment has other bytes', async () => {
    const prompt = model.prompt();
    run.prompt(prompt, [
      site.attachment('a.txt', 'text/plain', Buffer.from('right'), async () => Buffer.from('wrong')),
    ]);
    expect((await run.next('prompt-refused')).problem).toContain('"a.txt" does not have the size and digest');
    await run.turn('next');
    expect(JSON.stringify(model.requests.at(-1))).not.toContain(prompt);
  });

  describe('an interrupt', () => {
    const interrupt = async () => {
      expect(await run.check('interrupt')).toMatchObject({ turnState: 'interrupted', nativePending: [] });
      return run.latest;
    };

    it('keeps half-streamed text', async () => {
      run.prompt(model.prompt(say('Half', hold(), ' never')));
      await run.next('text-streamed');
      const seen = await interrupt();
      expect([textsOf(seen, 'assistant'), settledAs(seen)]).toEqual([['Half'], ['interrupted']]);
    });

    it('leaves a running tool uncertain', async () => {
      run.prompt(model.prompt(shell('touch running; sleep 300')));
      run.answer(await run.next('decision-requested'), true);
      await eventually(() => made('running'));
      const seen = await interrupt();
      expect([outcomes(seen), settledAs(seen)]).toEqual([['uncertain'], ['interrupted']]);
      expect(textsOf(seen, 'tool')[0]).toMatch(/aborted|interrupted while it ran/);
    });

    it('withdraws a question, whose late answer runs nothing', async () => {
      run.prompt(model.prompt(shell('touch late')));
      const question = await run.next('decision-requested');
      const seen = await interrupt();
      expect(ofType(seen, 'decision-withdrawn')).toMatchObject([{ nativeRequest: question.nativeRequest }]);
      expect(outcomes(seen)).toEqual(['not-started']);
      run.answer(question, true);
      await run.turn('next');
      expect(made('late')).toBe(false);
    });

    it('ends the wait before a retry', async () => {
      run.prompt(model.prompt(fail(500)));
      await run.next('model-retrying');
      expect(settledAs(await interrupt())).toEqual(['interrupted']);
    });

    it('catches a prompt that has only just been written', async () => {
      // The delivery of an attachment is told as the prompt is written.
      run.prompt(model.prompt(say(hold())), [site.attachment('a.txt', 'text/plain', Buffer.from('a'))]);
      await run.next('attachments-delivered');
      expect(settledAs(await interrupt())).toEqual(['interrupted']);
    });

    it('takes back a prompt whose attachment is still on its way', async () => {
      const pause = hold();
      const bytes = Buffer.from('slow');
      const prompt = model.prompt();
      run.prompt(prompt, [
        site.attachment('a.txt', 'text/plain', bytes, () => pause.wait().then(() => bytes)),
      ]);
      await pause.reached;
      expect((await interrupt()).map(({ type }) => type)).toEqual(['prompt-refused', 'turn-checked']);
      pause.release();
      await run.turn('next');
      expect(JSON.stringify(model.requests.at(-1))).not.toContain(prompt);
    });

    it('succeeds with no turn, and spoils no later one', async () => {
      await interrupt();
      expect(settledAs(await run.turn('next'))).toEqual(['finished']);
    });
  });

  it('splits a long answer, and reports the compaction after an overflow', async () => {
    const long = 'a word '.repeat(30_000);
    const answer = await run.turn(model.prompt(say(long)));
    expect(textsOf(answer, 'assistant').length).toBeGreaterThan(1);
    expect(textsOf(answer, 'assistant').join('')).toBe(streamed(answer));
    expect(streamed(answer)).toBe(long);
    await run.turn('one more');

    const seen = await run.turn(model.prompt(steps.overflow(), say('Shorter now')));
    expect(textsOf(seen, 'compaction')).toEqual([expect.stringContaining(steps.DEFAULT_ANSWER)]);
    expect([textsOf(seen, 'notice'), settledAs(seen)]).toEqual([[], ['finished']]);
  });

  it("names the entry of each message in the harness's own history", async () => {
    await run.forceStop();
    const folder = join(site.data, 'host/sessions', run.nativeSession, 'history');
    const file = harness === 'pi' ? 'session.jsonl' : `workspace/${run.nativeSession}.jsonl`;
    const history = readFileSync(join(folder, file), 'utf8');
    const found = new Map(
      ofType(run.all, 'native-entries-found').flatMap(({ entries }) =>
        entries.map((e) => [e.minted, e.native]),
      ),
    );
    // Claude Code writes late, so its last turn may be missing.
    const lastTurn = new Set(harness === 'pi' ? [] : run.latest);
    const unnamed = ofType(run.all, 'message-ended')
      .filter((part) => part.role !== 'notice' && !lastTurn.has(part))
      .filter(({ nativeEntry }) => !history.includes(`"${found.get(nativeEntry) ?? nativeEntry}"`));
    expect(unnamed.map(({ role, content }) => [role, content.map(textOf).join('').slice(0, 50)])).toEqual([]);
  });
});
