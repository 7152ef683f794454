import { Injectable } from '@nestjs/common';
import type { Conversation } from '../../../libs/conversations/index.js';
import { ReadModels } from '../storage/read-models.js';

/** For each host, the conversations whose binding on it is not stopped. */
@Injectable()
export class LiveRuns {
  private readonly byHost = new Map<string, Set<string>>();

  constructor(private readonly readModels: ReadModels) {
    const { conversations } = readModels;
    for (const conversation of this.load(conversations.listings.wakeful())) this.note(conversation);
    conversations.projection.changes.subscribe(({ conversation, minor }) => {
      if (!minor) this.note(conversation);
    });
  }

  on(host: string): Conversation[] {
    return this.load([...(this.byHost.get(host) ?? [])]);
  }

  countOn(host: string): number {
    return this.byHost.get(host)?.size ?? 0;
  }

  private load(ids: string[]): Conversation[] {
    return ids.flatMap((id) => this.readModels.conversations.latest(id)?.conversation ?? []);
  }

  private note({ id, binding: { scope, state } }: Conversation): void {
    const runs = this.byHost.get(scope.host) ?? new Set();
    this.byHost.set(scope.host, runs);
    if (state === 'stopped') runs.delete(id);
    else runs.add(id);
  }
}
