import { randomUUID } from 'node:crypto';
import type { Approval, Session } from '../../libs/client/index.js';
import type { Inventory } from '../../libs/contracts/index.js';
import { ScriptedHost, type ScriptedAgent } from '../compatibility/log/scripted-host.js';
import type { Person, Stage } from '../support/stage.js';
import { until } from '../support/until.js';

export type Call = { tool: string; arguments: object; replacesFile?: true };

export const command = (command: string, more = {}): Call => ({
  tool: 'bash',
  arguments: { command, ...more },
});
export const connection = (host: string, port = 443): Call => ({
  tool: 'network',
  arguments: { host, port },
});

/** A conversation whose agent asks for whatever a test tells it to. */
export class Asker {
  constructor(
    readonly id: string,
    readonly owner: Person,
    readonly session: Session,
    readonly agent: ScriptedAgent,
  ) {}

  ask(call: Call, verdict?: { allow: boolean; rule: string }): string {
    const id = randomUUID();
    this.agent.report({
      ...{
        type: 'decision-requested',
        nativeRequest: id,
        call: id,
        tool: call.tool,
        dialogForm: 'permission',
      },
      ...{ intent: JSON.stringify(call), permissionChanges: [], verdicts: { ask: verdict } },
    });
    return id;
  }

  shown(call: Call): Promise<Approval> {
    const id = this.ask(call);
    return this.session.until(({ approvals }) => approvals.find(({ nativeRequest }) => nativeRequest === id));
  }

  /** What the host has been told of one question, in order. */
  answers(id: string): boolean[] {
    return this.agent.effects.flatMap((one) =>
      one.type === 'answer' && one.nativeRequest === id ? [one.allow] : [],
    );
  }

  /** What becomes of a call. One that is put to a person is then denied. */
  async outcome(call: Call, verdict?: { allow: boolean; rule: string }): Promise<string> {
    const id = this.ask(call, verdict);
    const approval = () => this.session.state.approvals.find(({ nativeRequest }) => nativeRequest === id);
    await until(() => approval() ?? this.answers(id).length > 0);
    if (!approval()) return this.answers(id)[0] ? 'allowed' : 'denied';
    await this.session.deny(approval()!);
    return 'asked';
  }
}

/** A scripted host for a server with none of its own. Its seat `closed` and its workspace `closed` are for `insiders`. */
export class AskingHost extends ScriptedHost {
  insiders: string[] = [];

  override async inventory(): Promise<Inventory> {
    const { seats, workspaces } = await super.inventory();
    const withClosed = (offers) => [...offers, { ...offers[0], id: 'closed', users: this.insiders }];
    return { seats: withClosed(seats), workspaces: withClosed(workspaces) };
  }

  async joinAt(stage: Stage): Promise<void> {
    await this.join(stage.server, (await stage.person('host')).token);
  }

  async asker(owner: Person, { seat = 'pi', workspace = 'main' } = {}): Promise<Asker> {
    const { conversation: id } = await owner.createConversation({ seat, workspace });
    const session = await owner.attach(id);
    await session.takeOver();
    return new Asker(id, owner, session, this.agentOf(id));
  }
}
