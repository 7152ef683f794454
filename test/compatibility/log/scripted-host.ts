import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pino } from 'pino';
import { sha256 } from '../../../libs/contracts/digest.js';
import {
  splitIntoParts,
  type CheckOrder,
  type CheckOutcome,
  type Effect,
  type Host,
  type HostServer,
  type Inventory,
  type MessageRole,
  type Observation,
  type UnsavedWork,
  type WholeBlock,
} from '../../../libs/contracts/index.js';
import { Outbox } from '../../../libs/agent-host/observations/outbox.js';
import { Uplink } from '../../../libs/agent-host/uplink/uplink.js';
import type { ServerProcess } from '../../support/server-process.js';
import { until } from '../../support/until.js';

export const PLACE = { seat: 'pi', workspace: 'main' };
export const ENDLESS_CHECK = 'sleep infinity';

const log = pino({ level: 'error' });
const offered = { users: null, ready: true, problem: null, remedy: null };

/** One run, which says what it is told to. */
export class ScriptedAgent {
  readonly effects: Effect[] = [];
  watched?: boolean;
  /** Whether a force-stop finds its process gone. */
  dies = true;

  constructor(private readonly outbox: Outbox) {}

  /** Takes the oldest effect of a type, waiting for it if need be. */
  async next<T extends Effect['type']>(type: T): Promise<Extract<Effect, { type: T }>> {
    const effect = await until(() => this.effects.find((one) => one.type === type), `the effect ${type}`);
    this.effects.splice(this.effects.indexOf(effect), 1);
    return effect as Extract<Effect, { type: T }>;
  }

  report(...observations: Observation[]): void {
    observations.forEach(this.outbox.emit);
  }

  say(message: string, role: MessageRole, ...blocks: WholeBlock[]): void {
    const parts = splitIntoParts(blocks);
    for (const content of parts) {
      const lastPart = content === parts.at(-1);
      this.report({ type: 'message-ended', message, role, nativeEntry: message, content, lastPart });
    }
  }

  /** Gives the id of the prompt's queue item. */
  async beginTurn(): Promise<string> {
    const { item, text, attachments } = await this.next('prompt');
    if (attachments.length > 0) this.report({ type: 'attachments-delivered', item });
    this.report({ type: 'prompt-acknowledged', item }, { type: 'turn-started', item });
    this.say(randomUUID(), 'user', { type: 'text', text });
    return item;
  }

  ask(call: string, verdict?: { allow: boolean; rule: string }): void {
    this.report({
      ...{ type: 'decision-requested', nativeRequest: call, call, tool: 'bash', dialogForm: 'permission' },
      intent: JSON.stringify({ arguments: { command: 'ls' }, tool: 'bash' }),
      permissionChanges: [],
      verdicts: { ask: verdict },
    });
  }
}

/** A host on the real link, with no harness: no real one fails on cue, and its log would describe the machine. */
export class ScriptedHost implements Partial<Host> {
  readonly id = randomUUID();
  readonly incarnation = randomUUID();
  model = 'first-model';
  private rules = 'rules';
  private readonly runs = new Map<string, ScriptedAgent>();
  private readonly latestRuns = new Map<string, ScriptedAgent>();
  private readonly performed = new Set<string>();
  private readonly checks = new Map<string, (outcome: CheckOutcome) => void>();
  private server!: HostServer;
  private uplink?: Uplink;

  get isChecking(): boolean {
    return this.checks.size > 0;
  }

  join({ url, home }: ServerProcess, token: string): Promise<unknown> {
    return new Promise((onJoined, reject) => {
      const spool = { spoolFile: join(home, 'spool.db'), maxSpoolBytes: 1024 * 1024 };
      const options = { urls: [url], token, name: 'scripted', ...spool, onJoined, log };
      this.uplink = new Uplink(this as Partial<Host> as Host, options);
      this.uplink.stayJoined().catch(reject);
    });
  }

  async leave(): Promise<void> {
    await this.uplink?.close();
    this.uplink = undefined;
  }

  agentOf(conversation: string): ScriptedAgent {
    return this.latestRuns.get(conversation)!;
  }

  connect(server: HostServer): void {
    this.server = server;
  }

  async inventory(): Promise<Inventory> {
    const seat = {
      ...{ id: PLACE.seat, harness: 'pi', model: this.model, policy: 'ask', idleStopSeconds: null },
      ...{ containment: 'subreaper', isolation: 'unisolated', policyModes: ['ask', 'auto'] },
      ...{ engineDigest: sha256('engine'), configDigest: sha256('config'), policyRevision: this.rules },
      equipment: { thinking: null, tools: [], mcpServers: [], skills: [] },
    };
    const workspace = { id: PLACE.workspace, git: 'committed', sourceRootRef: 'root', worktreeSeconds: 0 };
    return {
      seats: [{ ...offered, ...seat, thinkingLevels: ['high'] }],
      workspaces: [{ ...offered, ...workspace }],
    } as Inventory;
  }

  perform(effect: Effect): void {
    if (effect.type === 'set-watched')
      return void (this.runs.get(effect.execution)!.watched = effect.watched);
    if (this.performed.has(effect.id)) return;
    this.performed.add(effect.id);
    if (effect.type === 'start') return this.start(effect);
    const agent = this.runs.get(effect.execution)!;
    if (effect.type !== 'force-stop') return void agent.effects.push(effect);
    const terminatedAt = agent.dies ? new Date().toISOString() : null;
    const members = [{ pid: 100, boot: 'boot', startTicks: 1, terminatedAt }];
    const { stop } = effect;
    agent.report({ type: 'cohort-ended', stop, basis: 'subreaper', membershipComplete: true, members });
  }

  async runCheck({ id, command }: CheckOrder): Promise<CheckOutcome> {
    if (command !== ENDLESS_CHECK) return { exit: 0, output: 'All is well.' };
    return new Promise((end) => this.checks.set(id, end));
  }

  async endCheck(id: string): Promise<void> {
    this.checks.get(id)?.({ exit: 137, output: '' });
  }

  async reload() {
    this.rules = 'other-rules';
    return { changes: [`changed the seat ${PLACE.seat}`], awaitingRestart: [] };
  }

  async hasNativeSession(): Promise<boolean> {
    return true;
  }

  async takeSnapshot() {
    return { tree: sha256('after').slice(0, 40) };
  }

  async undoTurns() {
    const left = [{ path: 'b.txt', why: 'edited' as const }];
    return { tree: sha256('before').slice(0, 40), restored: 1, left, unlisted: 0 };
  }

  async inspectWorktree(): Promise<UnsavedWork> {
    return { uncommittedFiles: 0, unmergedCommits: 0 };
  }

  async removeWorktree(): Promise<void> {}

  async close(): Promise<void> {}

  private start({ conversation, execution, worktree }: Extract<Effect, { type: 'start' }>): void {
    const origin = { conversation, execution, incarnation: this.incarnation };
    const agent = new ScriptedAgent(new Outbox(origin, { observe: (one) => this.server.observe(one) }, log));
    this.runs.set(execution, agent);
    this.latestRuns.set(conversation, agent);
    if (worktree) agent.report({ type: 'worktree-opened', branch: `decklog/${conversation}` });
    agent.report({ type: 'harness-ready' });
  }
}
