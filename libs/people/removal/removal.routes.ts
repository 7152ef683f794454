import { Actors, ADMIN, Credentials, removePerson, requirePerson } from '../../access/index.js';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { DecklogError, isPerson, MEMBERS, type Removal } from '../../contracts/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import { Removals, worksFor, type HeldToken } from './removals.js';

@Routes()
export class RemovalRoutes {
  constructor(
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    private readonly credentials: Credentials,
    private readonly removals: Removals,
  ) {}

  readonly handlers: Handlers = {
    'GET actors/:id/removal': ({ caller, id }) => this.plan(id, caller),
    'DELETE actors/:id': async ({ caller, id, query: { heir = caller.id } }) => {
      const plan = await this.plan(id, caller);
      if (heir === id || !MEMBERS.includes(this.actors.personOf(heir)?.role ?? 'guest'))
        throw new DecklogError(
          'invalid_input',
          `${heir} cannot be handed their conversations.`,
          'Name another member or admin.',
        );
      await this.bus.execute(this.actors, id, caller.metadata, (actor) => removePerson(actor, id, heir));
      await this.removals.wake(id);
      if (this.removals.workOf(id).length === 0) return { ...plan, isRemoved: true };
      throw new DecklogError(
        'unavailable',
        `${id} is removed, but some of what they left could not be ended yet.`,
        'The server keeps trying. Ask again to see what is left.',
      );
    },
  };

  private async plan(id: string, caller: Caller): Promise<Removal> {
    const person = this.actors.find(id) ?? this.actors.decider.initial;
    const isRemoved = person.heir !== undefined;
    if (!isRemoved) requirePerson(person, id);
    const { tokens, toReplace, conversations, tasks, rules } = this.removals.remainsOf(id);
    const own = this.credentials.tokensOf(id).map((token) => ({ holder: id, token }));
    const ending = new Set(tokens.map(({ token }) => token.id));
    const isLockedOut = (holder: string): boolean =>
      holder !== ADMIN.id &&
      isPerson(this.actors.requirePresent(holder)) &&
      this.credentials.tokensOf(holder).every((token) => ending.has(token.id));
    const started = conversations.filter(({ creator }) => creator === id).length;
    return {
      id,
      isRemoved,
      credentials: await this.describe([...own, ...tokens], caller),
      toReplace: await this.describe(toReplace, caller),
      lockedOut: [...new Set(tokens.map(({ holder }) => holder))].filter(isLockedOut),
      agents: conversations.filter((one) => worksFor(one, id)).length,
      tasks: tasks.length,
      conversations: started,
      grants: conversations.length - started,
      rules: rules.length,
    };
  }

  private async describe(tokens: HeldToken[], caller: Caller): Promise<Removal['credentials']> {
    const described = tokens.map(async ({ holder, token }) =>
      (await this.credentials.describe(holder, [token], caller.token)).map((info) => ({
        actor: holder,
        ...info,
      })),
    );
    return (await Promise.all(described)).flat();
  }
}
