// What people do with a running agent.
import { askAboutPaint } from '../../test/support/agent-steps.js';
import { callTool, hold, say, shell, type Step } from '../../test/support/scripted-model.js';
import { startBareHarness } from '../rivals/bare-harness.js';
import type { Feature, Scene } from './feature.js';
import { sourceText, type Site } from './site.js';
import {
  controlled,
  idle,
  inControl,
  long,
  PLACE,
  STATUS,
  stop,
  stopNewest,
  wait,
  WORKTREE,
} from './steps.js';

const hello = ({ model }: Site) => model.prompt(say('Hello.'));
const longAnswer = ({ model, size }: Site) => model.prompt(say(sourceText(size.bytes / 100)));
const approvalOf = async ({ client, id }: Scene) =>
  (await client.request('GET conversations/:id/approvals', { params: { id } })).items[0]!;
const answer = async ({ client, id }: Scene, answers: string[][]) =>
  client.answerQuestion(id, (await client.listQuestions(id)).items[0]!.id, answers);
/** Beyond those that the long conversation has. */
let round = 100_000;
const oneRound = () => ({ types: `${++round} ${round}`, shows: `End of round ${round}.` });

/** Resolves once the turn is over, or needs a person. */
async function prompted({ client, changed }: Site, text: string): Promise<string> {
  await client.sendPrompt(changed, { text, resume: true }, { wait });
  return changed;
}

async function asking(site: Site, step: Step, first: (id: string) => Promise<unknown>): Promise<string> {
  await first(await controlled(site, site.changed));
  return prompted(site, site.model.prompt(step));
}

const awaitingApproval = (site: Site) =>
  asking(site, shell(`touch /dev/null # ${++round}`), (id) => site.client.switchPolicy(id, 'ask'));
const unasked = (scene: Scene) => idle(scene).then(() => scene.client.switchPolicy(scene.id, 'sandboxed'));

async function inMidAnswer({ client, model, changed }: Site): Promise<string> {
  const pause = hold();
  await client.sendPrompt(changed, { text: model.prompt(say('Half', pause)), resume: true });
  await pause.reached;
  return changed;
}

/** The harness by itself, with one answer. It gives the time of that, or of one more prompt. */
export async function bareTurn(site: Site, first = hello(site), second?: string): Promise<number> {
  const seat = (await site.client.listSeats()).find(({ id }) => id === PLACE.seat)!;
  using harness = await startBareHarness(seat.harness, seat.model, site);
  const { end } = await harness.turn(first);
  return second ? (await harness.turn(second)).end : end;
}

export const WITH_AGENTS: Record<string, Feature> = {
  'Prompt it': {
    given: long,
    command: ({ id }) => ['send', id, '1 0'],
    http: ({ client, id }) => client.sendPrompt(id, { text: '1 0' }, { wait }),
    session: async (session) => (await session.send('1 0')).ended,
    mcp: ({ id }, call) => call('send_prompt', { id, text: '1 0' }),
    plain: () => `${STATUS} && ${STATUS}`,
  },
  'Prompt it, to the answer on screen': {
    given: long,
    terminal: oneRound,
    press: (scene, { types, shows } = oneRound()) => ({
      ...inControl(scene, ({ composer }) => composer.fill(types)),
      button: 'Send',
      shows,
    }),
    after: idle,
    plain: () => STATUS,
  },
  'Start an agent': {
    command: () => ['new', '--seat', PLACE.seat, '--isolation', 'worktree'],
    http: ({ client }) => client.createConversation({ ...PLACE, isolation: 'worktree' }),
    mcp: (_, call) => call('start_conversation', PLACE),
    after: stopNewest,
    plain: () => WORKTREE,
    startsAgent: true,
  },
  'Approve a call': {
    given: awaitingApproval,
    command: ({ id }) => ['approve', id, '--yes'],
    http: async (scene) => {
      const { id: approval, intentDigest } = await approvalOf(scene);
      const answer = { params: { id: scene.id, approval }, body: { allow: true, intentDigest } };
      await scene.client.request('POST conversations/:id/approvals/:approval', answer);
    },
    session: (session) => session.approve(session.state.approvals[0]!),
    after: unasked,
    press: (scene) => ({ ...inControl(scene), button: 'Allow once' }),
  },
  'Deny a call': {
    given: awaitingApproval,
    command: ({ id }) => ['deny', id],
    session: (session) => session.deny(session.state.approvals[0]!),
    after: unasked,
  },
  'Always allow it': {
    given: awaitingApproval,
    http: async (scene) => scene.client.alwaysAllow(await approvalOf(scene), 'conversation'),
    after: unasked,
  },
  'List what is always allowed': {
    command: () => ['allowed', 'list'],
    http: ({ client }) => client.listAllowRules(),
  },
  'Answer a question': {
    given: (site) => prompted(site, site.model.prompt(askAboutPaint)),
    command: ({ id }) => ['answer', id, '1', '1'],
    http: (scene) => answer(scene, [['Red'], ['Red']]),
    press: (scene) => ({
      ...inControl(scene, async ({ page }) => {
        for (const role of ['checkbox', 'radio'] as const)
          await page.getByRole(role, { name: 'Red' }).check();
      }),
      button: 'Answer',
    }),
    after: idle,
  },
  'Accept a plan': {
    given: (site) => asking(site, callTool('ExitPlanMode', {}), (id) => site.client.switchPlanning(id, true)),
    command: ({ id }) => ['answer', id, 'y'],
    http: (scene) => answer(scene, [['Accept the plan']]),
    after: idle,
  },
  'Queue a prompt, edit it and cancel it': {
    given: inMidAnswer,
    session: async (session) => {
      const { item } = await session.send('One');
      return session.cancelQueued(await session.editQueued(item, 'Two'));
    },
    after: ({ client, id }) =>
      client.request('POST conversations/:id/interrupt', { params: { id }, body: {} }),
  },
  'Interrupt a turn': {
    given: inMidAnswer,
    command: ({ id }) => ['stop', id],
    http: ({ client, id }) =>
      client.request('POST conversations/:id/interrupt', { params: { id }, body: {} }),
    session: (session) => session.interrupt(),
    mcp: ({ id }, call) => call('interrupt', { id }),
    plain: () => STATUS,
    press: (scene) => ({ ...inControl(scene), button: 'Interrupt', shows: 'Idle' }),
  },
  'Force-stop': {
    given: inMidAnswer,
    command: ({ id }) => ['stop', id, '--force', '--yes'],
    http: stop,
    session: (session) => session.forceStop(),
    plain: () => STATUS,
    press: (scene) => ({
      ...inControl(scene, (visitor) => visitor.choose('More', 'Force-stop')),
      button: 'Force-stop',
      shows: 'Resume and send',
    }),
  },
  'Resume, and get an answer': {
    given: (site) => stop({ ...site, id: site.changed }).then(() => site.changed),
    command: (scene) => ['resume', scene.id, hello(scene)],
    http: (scene) => scene.client.sendPrompt(scene.id, { text: hello(scene), resume: true }, { wait }),
    startsAgent: true,
  },
  'Compact the context': {
    given: (site) => prompted(site, longAnswer(site)),
    command: ({ id }) => ['compact', id],
    http: ({ client, id }) => client.compact(id),
    bare: (scene) => bareTurn(scene, longAnswer(scene), '/compact'),
  },
};
