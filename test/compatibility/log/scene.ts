import { DecklogClient, type Session } from '../../../libs/client/index.js';
import type { Isolation } from '../../../libs/contracts/index.js';
import type { ServerProcess } from '../../support/server-process.js';
import { until } from '../../support/until.js';
import { eventsIn, logPathOf } from './log-file.js';
import { PLACE, type ScriptedAgent, type ScriptedHost } from './scripted-host.js';

/** A server whose log is being written, and who is there. */
export class Scene {
  readonly admin: DecklogClient;

  constructor(
    readonly server: ServerProcess,
    readonly host: ScriptedHost,
  ) {
    this.admin = new DecklogClient({ url: server.url, token: server.adminToken });
  }

  async conversation(
    title: string,
    isolation?: Isolation,
  ): Promise<{ id: string; session: Session; agent: ScriptedAgent }> {
    const { conversation: id } = await this.admin.createConversation({ ...PLACE, title, isolation });
    const session = await this.admin.attach(id);
    await session.takeOver();
    return { id, session, agent: this.host.agentOf(id) };
  }

  /** Waits until the log holds an event of each type. */
  async holds(...types: string[]): Promise<void> {
    for (const type of types)
      await until(() => eventsIn(logPathOf(this.server)).some((event) => event.type === type), type);
  }
}
