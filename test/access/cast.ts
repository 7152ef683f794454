import { CAPABILITIES, newExecutionId, type Target } from '../../libs/contracts/index.js';
import { say } from '../support/scripted-model.js';
import { FAR_FUTURE, type Person, type Stage } from '../support/stage.js';
import { until } from '../support/until.js';
import { CALLERS, type Caller } from './rules.js';

/** Stands in the conversation's title, transcript and draft, and must reach nobody who has no grant. */
export const PRIVATE = 'quetzalcoatlus';

export interface Cast {
  people: Record<Caller, Person>;
  /** An admin's token that held a full grant for the conversation. */
  revoked: string;
  conversation: string;
  target: Target;
  /** The owner's connection, which has control. */
  connection: string;
  /** The conversation that the strangers have a grant for. */
  other: string;
  imported: string;
  execution: string;
  task: string;
}

/** The owner's conversation, import, execution and task, and everyone who will try to get at them. */
export async function assemble(stage: Stage): Promise<Cast> {
  const { admin } = stage;
  const roles = { owner: 'member', observer: 'guest' };
  const people = Object.fromEntries(
    await Promise.all(CALLERS.map(async (caller) => [caller, await stage.person(roles[caller] ?? caller)])),
  ) as Cast['people'];
  const { owner, observer } = people;
  const post = async (path: string, body: object) => {
    const headers = { authorization: `Bearer ${owner.token}` };
    const response = await fetch(`${stage.server.url}/api/v1/${path}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  const grant = (id: string, { id: actor }: Person, capabilities = [...CAPABILITIES]) =>
    admin.createGrant(id, { actor, capabilities, expiresAt: FAR_FUTURE });

  const { conversation } = await owner.createConversation({
    seat: 'claude-code',
    workspace: 'main',
    title: PRIVATE,
  });
  await grant(conversation, observer, ['observe']);
  const session = await owner.attach(conversation);
  await session.takeOver();
  await session.send(stage.model.prompt(say(PRIVATE)));
  await until(() => owner.log.records('event').some(({ type }) => type === 'run-settled'));
  await session.createDraft(PRIVATE);
  const { target, connection } = owner.log.records('clientView').at(-1)!;

  const source = { harness: 'pi', session: 'other', title: 'Other', startedAt: '2030-01-01T00:00:00Z' };
  const { conversation: other } = await post('imports', source);
  for (const caller of ['admin', 'member', 'guest', 'service'] as const) await grant(other, people[caller]);
  const { conversation: imported } = await post('imports', { ...source, session: 'own', title: PRIVATE });

  const execution = newExecutionId();
  await post('executions/report', { id: execution, capability: 'build', title: 'Build', pid: 1 });
  const { id: task } = await post('tasks', { title: 'Wait', prompt: 'Wait', kind: 'api' });

  const former = await stage.person('admin');
  await grant(conversation, former);
  const { id, token: revoked } = await former.createToken(former.id);
  await former.revokeToken(former.id, id);
  return { people, revoked, conversation, target, connection, other, imported, execution, task };
}
