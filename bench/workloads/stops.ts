// Times a force-stop of a real agent whose tool has started the four stubborn children.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { DecklogClient, type Session } from '../../libs/client/index.js';
import { machineAllows } from '../../test/support/containments.js';
import { DUMMY_KEY } from '../../test/support/harnesses.js';
import { ScriptedModel, shell } from '../../test/support/scripted-model.js';
import { ServerProcess } from '../../test/support/server-process.js';
import {
  findStubbornProcesses,
  killStubbornProcesses,
  startStubbornProcesses,
  waitForStubbornProcesses,
} from '../../test/support/stubborn-processes.js';
import { until } from '../../test/support/until.js';
import { median, type Comparison } from '../support/figures.js';
import type { Setting } from '../support/setting.js';

const HARNESSES = ['pi', 'claude-code'];

/** Returns the milliseconds from the start of `stop` until the client holds a proof that lists every child. */
async function timeToProof(
  model: ScriptedModel,
  session: Session,
  prepare: () => Promise<unknown>,
  stop: () => Promise<unknown>,
): Promise<number> {
  const tag = randomUUID();
  try {
    // Two calls: pi itself kills the children of a call that is running when its server dies.
    const prompt = model.prompt(shell(startStubbornProcesses(tag)), shell('sleep 120'));
    await session.resumeAndSend(prompt);
    const stubborn = await waitForStubbornProcesses(tag);
    await until(() => model.requestsFor(prompt).length === 2);
    await prepare();
    const start = performance.now();
    await stop();
    const proof = await session.until(
      ({ binding, cohortProof }) => binding?.state !== 'stopping' && cohortProof,
    );
    const elapsed = performance.now() - start;
    assert(proof.membershipComplete);
    assert(stubborn.every(({ pid }) => proof.members.some((member) => member.pid === pid)));
    assert.deepEqual(findStubbornProcesses(tag), []);
    return elapsed;
  } finally {
    killStubbornProcesses(tag);
  }
}

async function* measure(model: ScriptedModel, containment: string, rounds: number) {
  const seats = Object.fromEntries(HARNESSES.map((harness) => [harness, { policy: 'auto' }]));
  const server = await ServerProcess.start({
    env: { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: model.url },
    config: JSON.stringify({ containment, seats }),
  });
  const client = new DecklogClient({ url: server.url, token: server.adminToken, maxRetryDelayMs: 50 });
  const [forceStops, restarts, plainStarts]: [number[], number[], number[]] = [[], [], []];
  try {
    for (const seat of HARNESSES) {
      const { conversation } = await client.createConversation({ seat, workspace: 'main' });
      const session = await client.attach(conversation);
      await session.takeOver();
      for (let round = 0; round < rounds; round += 1) {
        forceStops.push(
          await timeToProof(
            model,
            session,
            async () => {},
            () => session.forceStop(),
          ),
        );
        restarts.push(
          await timeToProof(
            model,
            session,
            () => server.kill(),
            () => server.restart(),
          ),
        );
      }
      session.close();
      await server.stop();
      const start = performance.now();
      await server.restart();
      plainStarts.push(performance.now() - start);
    }
  } finally {
    client.close();
    await server.dispose();
  }
  const bound = { atMost: 2000 };
  yield {
    work: `The slowest force-stop, ${containment}`,
    unit: 'ms',
    decklog: Math.max(...forceStops),
    bound,
  };
  yield {
    work: '… after `kill -9` of the server, with its start',
    unit: 'ms',
    decklog: Math.max(...restarts),
    bound,
  };
  yield { work: '… a start with nothing to stop', unit: 'ms', decklog: median(plainStarts) };
}

export async function* stops({ rounds }: Setting): AsyncGenerator<Comparison> {
  const model = await ScriptedModel.start();
  try {
    for (const [containment, isAllowed] of Object.entries(machineAllows))
      if (isAllowed) yield* measure(model, containment, rounds);
  } finally {
    await model.stop();
  }
}
