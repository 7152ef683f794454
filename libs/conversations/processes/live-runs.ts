import { Injectable } from '@nestjs/common';
import type { Conversation } from '../domain/state/conversation.js';
import { runningTurn, waitingPrompts } from '../domain/state/queries.js';
import { runningCompaction } from '../domain/turns/compaction.js';
import { Conversations } from '../projections/conversations.js';

export interface Load {
  agents: number;
  /** A compaction counts as one. */
  runningTurns: number;
  queuedPrompts: number;
  pendingApprovals: number;
}

type RunLoad = Omit<Load, 'agents'>;

/** For each host, the conversations whose binding on it is not stopped. */
@Injectable()
export class LiveRuns {
  private readonly byHost = new Map<string, Map<string, RunLoad>>();

  constructor(private readonly conversations: Conversations) {
    for (const conversation of this.load(conversations.withPendingWork())) this.note(conversation);
    conversations.changes.subscribe(({ state }) => this.note(state));
    conversations.erased.subscribe((id) => this.byHost.forEach((runs) => runs.delete(id)));
  }

  idsOn(host: string): ReadonlyMap<string, unknown> {
    return this.byHost.get(host) ?? new Map();
  }

  on(host: string): Conversation[] {
    return this.load([...this.idsOn(host).keys()]);
  }

  inTurnOn(host: string): string[] {
    return [...(this.byHost.get(host) ?? [])].filter(([, run]) => run.runningTurns > 0).map(([id]) => id);
  }

  /** It reads no conversation, so it is cheap to ask often. */
  loadOn(hosts: Iterable<string>): Load {
    const total: Load = { agents: 0, runningTurns: 0, queuedPrompts: 0, pendingApprovals: 0 };
    for (const host of hosts) {
      for (const run of this.byHost.get(host)?.values() ?? []) {
        total.agents += 1;
        total.runningTurns += run.runningTurns;
        total.queuedPrompts += run.queuedPrompts;
        total.pendingApprovals += run.pendingApprovals;
      }
    }
    return total;
  }

  private load(ids: string[]): Conversation[] {
    return ids.flatMap((id) => this.conversations.find(id) ?? []);
  }

  private note(conversation: Conversation): void {
    const {
      id,
      binding: { scope, state },
    } = conversation;
    const runs = this.byHost.get(scope.host) ?? new Map<string, RunLoad>();
    this.byHost.set(scope.host, runs);
    if (state === 'stopped') runs.delete(id);
    else runs.set(id, loadOf(conversation));
  }
}

function loadOf(conversation: Conversation): RunLoad {
  return {
    runningTurns: (runningTurn(conversation) ?? runningCompaction(conversation)) ? 1 : 0,
    queuedPrompts: waitingPrompts(conversation).length,
    pendingApprovals: conversation.questions.length,
  };
}
