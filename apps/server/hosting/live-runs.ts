import { Injectable } from '@nestjs/common';
import {
  runningCompaction,
  runningPrompt,
  waitingPrompts,
  type Conversation,
} from '../../../libs/conversations/index.js';
import { ReadModels } from '../storage/read-models.js';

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

  constructor(private readonly readModels: ReadModels) {
    const { conversations } = readModels;
    for (const conversation of this.load(conversations.listings.wakeful())) this.note(conversation);
    conversations.projection.changes.subscribe(({ conversation, minor }) => {
      if (!minor) this.note(conversation);
    });
  }

  on(host: string): Conversation[] {
    return this.load([...(this.byHost.get(host)?.keys() ?? [])]);
  }

  countOn(host: string): number {
    return this.byHost.get(host)?.size ?? 0;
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

  has(host: string, conversation: string): boolean {
    return this.byHost.get(host)?.has(conversation) ?? false;
  }

  private load(ids: string[]): Conversation[] {
    return ids.flatMap((id) => this.readModels.conversations.latest(id)?.conversation ?? []);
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
    runningTurns: (runningPrompt(conversation) ?? runningCompaction(conversation)) ? 1 : 0,
    queuedPrompts: waitingPrompts(conversation).length,
    pendingApprovals: conversation.approvals.filter(({ state }) => state === 'pending').length,
  };
}
