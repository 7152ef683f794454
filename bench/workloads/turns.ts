import assert from 'node:assert/strict';
import { filter, firstValueFrom } from 'rxjs';
import { say, shell } from '../../test/support/scripted-model.js';
import { startBareHarness, type TurnTimes } from '../rivals/bare-harness.js';
import { startAgentSite } from '../support/agent-site.js';
import { inTurn, median, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const CALLS = 25;

export async function* turns(setting: Setting): AsyncGenerator<Comparison> {
  await using site = await startAgentSite(setting);
  const { client } = site;
  const calls = Array.from({ length: Math.ceil(CALLS * setting.scale) }, (_, n) => shell(`echo ${n} > note`));

  for (const { id: seat, harness, model } of await client.listSeats()) {
    const { conversation } = await client.createConversation({
      seat,
      workspace: 'main',
      isolation: 'worktree',
    });
    const session = await client.attach(conversation);
    await session.takeOver();
    using bare = await startBareHarness(harness, model, site);
    const turn = async (prompt: string): Promise<TurnTimes> => {
      const began = performance.now();
      const text = firstValueFrom(session.events$.pipe(filter(({ type }) => type === 'text-delta')));
      const firstText = text.then(() => performance.now() - began);
      assert.equal((await (await session.send(prompt)).ended).state, 'finished');
      return { end: performance.now() - began, firstText: await firstText };
    };
    for (const warming of [turn, bare.turn]) await warming(site.prompt(shell('true'), say('Hello.')));

    for (const [work, steps, time, rounds] of [
      [`Prompt to first text, ${harness}`, [], 'firstText', 3 * setting.rounds],
      [`A turn of ${calls.length} tool calls, ${harness}`, calls, 'end', setting.rounds],
    ] as const) {
      const prompt = () => site.prompt(...steps, say('Hello.'));
      const { decklog, floor } = await inTurn(rounds, {
        decklog: async () => (await turn(prompt()))[time],
        floor: async () => (await bare.turn(prompt()))[time],
      });
      const against = { name: 'bare', figure: median(floor) };
      yield { work, unit: 'ms', decklog: median(decklog), against, bound: { atMost: 1.15 } };
    }
  }
}
