import { readFileSync } from 'node:fs';
import type { Observation } from '../../libs/contracts/index.js';
import { describeEachHarness } from '../support/harnesses.js';
import { noisePng } from '../support/images.js';
import { usualOrAll } from '../support/matrix.js';
import * as steps from '../support/scripted-model.js';
import { hold, say, ScriptedModel } from '../support/scripted-model.js';
import { eventually, HostUnderTest, ofType, seat, textsOf, type RunUnderTest } from './host-under-test.js';

const outcomeOf = (seen: Observation[]) => ofType(seen, 'turn-settled')[0]!.outcome;
const notices = (seen: Observation[]) => textsOf(seen, 'notice').join('\n');

describeEachHarness('what a provider does', (harness) => {
  let model: ScriptedModel;
  let site: HostUnderTest;
  let run: RunUnderTest;

  beforeAll(async () => {
    model = await ScriptedModel.start();
    site = await new HostUnderTest(model.url).open([seat(harness)]);
    run = await site.ready(harness);
  });
  afterAll(() => site.dispose().finally(() => model.stop()));

  it('is waited for as long as it asks', async () => {
    const prompt = model.prompt(steps.rateLimit(3), say('At last'));
    const seen = await run.turn(prompt);
    expect([outcomeOf(seen), textsOf(seen, 'assistant')]).toEqual(['finished', ['At last']]);
    expect(model.deliveries(prompt)).toBe(2);
    expect(ofType(seen, 'model-retrying')).toMatchObject([
      { problem: expect.stringMatching(/429.*1 of 10/) },
    ]);
  });

  it('can be interrupted in a long wait, which does not hold up the next prompt', async () => {
    run.prompt(model.prompt(steps.rateLimit(50)));
    await run.next('model-retrying');
    if (harness === 'pi') await eventually(() => /Waiting 4\d s more/.test(notices(run.latest)));
    expect(await run.check('interrupt')).toMatchObject({ turnState: 'interrupted' });
    const next = await run.turn('next');
    expect([outcomeOf(next), notices(next)]).toEqual(['finished', '']);
  });

  it('can be interrupted while it stalls', async () => {
    const pause = hold();
    run.prompt(model.prompt(steps.stall(pause)));
    await pause.reached;
    expect(await run.check('interrupt')).toMatchObject({ turnState: 'interrupted' });
  });

  it('is asked again when the connection is lost in mid-answer', async () => {
    const seen = await run.turn(model.prompt(say('Half', steps.cut(), ' and the rest')));
    expect(ofType(seen, 'model-retrying')).toHaveLength(1);
    expect([outcomeOf(seen), textsOf(seen, 'assistant').at(-1)]).toEqual(['finished', 'Half and the rest']);
  });

  it.each([
    ['a refusal', steps.refuse, /refused/],
    ['the limit on output', (times) => steps.stopWith('max_tokens', times), /cut off/],
    ['a full context', (times) => steps.stopWith('model_context_window_exceeded', times), /context/],
  ])('has an answer marked that ends with %s, and fails a turn that ends so', async (_, ending, words) => {
    // Claude Code asks the model to go on.
    const once = await run.turn(model.prompt(say('Half'), ending(1)));
    const roles = ofType(once, 'message-ended').map(({ role }) => role);
    expect(roles.slice(0, 3)).toEqual(['user', 'assistant', 'notice']);
    expect(textsOf(once, 'notice')[0]).toMatch(words);

    expect(outcomeOf(await run.turn(model.prompt(say('Half'), ending(Infinity))))).toBe('model-error');
    expect(outcomeOf(await run.turn('next'))).toBe('finished');
  });

  it('is named when it answers with another model, but not with a dated name of the same', async () => {
    const answerAs = async (name: string) =>
      notices(await run.turn(model.prompt(say('Hi'), steps.answerAs(name))));
    expect(await answerAs('claude-haiku-4-5')).toBe(
      'The model claude-haiku-4-5 answers in place of claude-sonnet-5-5.',
    );
    expect(await answerAs('claude-haiku-4-5-20251001')).toBe('');
    expect(await answerAs('claude-sonnet-5-5')).toContain('claude-sonnet-5-5 answers');
  });

  if (harness === 'claude-code') {
    it('has an answer marked that was not streamed', async () => {
      const seen = await run.turn(
        model.prompt(steps.fail(404, 1), say('Half'), steps.stopWith('max_tokens', 1)),
      );
      expect(model.requests.at(-2)!.body.stream).toBe(false);
      expect(notices(seen)).toContain('cut off');
    });

    it('gets no fallback on a model that the seat does not permit', async () => {
      const prompt = model.prompt(say('Hi'), steps.refuse(2, 'cyber'));
      const seen = await (await site.ready(harness)).turn(prompt);
      expect(textsOf(seen, 'notice')[0]).toContain('refused');
      expect(new Set(model.requestsFor(prompt).map(({ body }) => body.model))).toEqual(
        new Set(['claude-sonnet-5-5']),
      );
    });
  }

  describe('with images', () => {
    const attach = (...images: Buffer[]) => {
      const attachments = images.map((bytes) => site.attachment('a.jpg', 'image/jpeg', bytes));
      return run.turn(model.prompt(say('Seen')), { attachments });
    };
    const latest = () => model.requests.splice(0).at(-1)!;

    it('gets one under its true type, whatever it is called', async () => {
      expect(outcomeOf(await attach(noisePng(9, 9)))).toBe('finished');
      expect(latest().images).toMatchObject([{ mimeType: 'image/png' }]);
    });

    it('gets none that it would refuse, and the agent gets each as a file', async () => {
      const bitmap = Buffer.from(
        'Qk06AAAAAAAAADYAAAAoAAAAAQAAAAEAAAABABgAAAAAAAQAAAAAAAAAAAAAAAAAAAAAAAAAAAD/AA==',
        'base64',
      );
      const images = [noisePng(9000, 9), noisePng(90, 90).subarray(0, 300), Buffer.from('Words'), bitmap];
      expect(outcomeOf(await attach(...images))).toBe('finished');
      const paths = [...JSON.stringify(latest().body.messages).matchAll(/ is at ([^\s\\"]+)/g)].slice(-4);
      expect(paths.map(([, path]) => readFileSync(path!))).toEqual(images);
    });

    // pi takes a quarter of a second over each image, so the count is left to the long run.
    const bulk = ['bytes', 1, 1600] as const;
    it.each(usualOrAll<readonly [string, number, number]>(bulk, [bulk, ['images', 11, 5]]))(
      'is not jammed by more %s than a request can hold',
      async (_, turns, side) => {
        for (let turn = 0; turn < turns; turn += 1)
          expect(outcomeOf(await attach(...Array(10).fill(noisePng(side, side))))).toBe('finished');
        expect(latest().images.length).toBeGreaterThan(0);
        if (harness === 'pi') expect(notices(run.latest)).toContain('the model is not shown them');
      },
    );

    if (harness !== 'pi') return;

    it('is not sent them again once it has refused one for a reason of its own', async () => {
      await run.turn(model.prompt(steps.fail(400, 1, 'Animated image is not supported')));
      expect(outcomeOf(await run.turn('next'))).toBe('finished');
      expect(JSON.stringify(latest().body)).not.toContain('"base64"');
      await attach(noisePng(9, 9));
      expect(latest().images).toHaveLength(1);
    });
  });
});
