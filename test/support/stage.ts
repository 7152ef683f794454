import { randomUUID } from 'node:crypto';
import type { Message, Session } from '../../libs/client/index.js';
import {
  CAPABILITIES,
  textOf,
  type Capability,
  type Grant,
  type Harness,
  type Role,
} from '../../libs/contracts/index.js';
import { startEventStore, type TestEventStore } from './eventstore.js';
import { DUMMY_KEY } from './harnesses.js';
import { ScriptedModel } from './scripted-model.js';
import { ServerProcess, type ServerOptions } from './server-process.js';
import { validatedClient, type ValidatedClient } from './validated-client.js';

export const LOG_ADAPTERS = ['sqlite', 'eventstore'] as const;
export const FAR_FUTURE = '2999-01-01T00:00:00Z';

export interface StageOptions extends Pick<ServerOptions, 'env' | 'config' | 'flags' | 'main' | 'nodeFlags'> {
  log?: (typeof LOG_ADAPTERS)[number];
}

export type Person = ValidatedClient & { id: string; token: string };

/** A built server with a scripted model behind its harnesses, for the tests of one `describe`. */
export class Stage {
  server!: ServerProcess;
  model!: ScriptedModel;
  admin!: Person;
  private eventStore?: TestEventStore;

  constructor({ log = 'sqlite', env, config, flags, main, nodeFlags }: StageOptions = {}) {
    beforeAll(async () => {
      this.model = await ScriptedModel.start();
      this.eventStore = log === 'eventstore' ? await startEventStore() : undefined;
      const modelEnv = { ANTHROPIC_API_KEY: DUMMY_KEY, ANTHROPIC_BASE_URL: this.model.url };
      this.server = await ServerProcess.start({
        env: { ...modelEnv, ...env },
        config,
        flags,
        main,
        nodeFlags,
        eventStoreUrl: this.eventStore?.url,
      });
      this.admin = this.signedInAs('admin', this.server.adminToken);
    });
    afterAll(async () => {
      await this.server?.dispose();
      await this.model?.stop();
      await this.eventStore?.stop();
    });
  }

  signedInAs(id: string, token: string): Person {
    return Object.assign(validatedClient({ url: this.server.url, token }), { id, token });
  }

  /** Ids are unique, since a real EventStoreDB may be shared between runs. */
  async person(role: Role = 'member'): Promise<Person> {
    const { id, token } = await this.admin.createActor({ id: `${role}-${randomUUID().slice(0, 8)}`, role });
    return this.signedInAs(id, token);
  }

  /** A new conversation, with its creator attached and in control. */
  async conversation(seat: Harness | string): Promise<{ id: string; owner: Person; session: Session }> {
    const owner = await this.person();
    const { conversation: id } = await owner.createConversation({ seat, workspace: 'main' });
    const session = await owner.attach(id);
    await session.takeOver();
    return { id, owner, session };
  }

  /** Another person with a grant, attached as an observer. */
  async join(
    conversation: string,
    capabilities: readonly Capability[] = CAPABILITIES,
    expiresAt = FAR_FUTURE,
  ): Promise<{ person: Person; session: Session; grant: Grant }> {
    const person = await this.person('guest');
    const grant = await this.admin.createGrant(conversation, {
      actor: person.id,
      capabilities: [...capabilities],
      expiresAt,
    });
    return { person, grant, session: await person.attach(conversation) };
  }
}

export function textOfMessage({ blocks }: Message): string {
  return blocks.map(textOf).join('');
}

/** The text of each message with this role, oldest first. */
export function said(session: Session, role: Message['role']): string[] {
  return session.state.transcript.messages.filter((message) => message.role === role).map(textOfMessage);
}
