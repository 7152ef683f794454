import { Injectable, type OnApplicationBootstrap } from '@nestjs/common';
import { LRUCache } from 'lru-cache';
import { Logger, Process, systemMetadata } from '../../event-sourcing/index.js';
import { Hosts } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { notePullRequest } from '../domain/landing/landing.js';
import { Conversations } from '../projections/conversations.js';

/** At this pace, some hundreds of open pull requests stay within GitHub's limit on requests. */
const ROUND_MS = 5 * 60_000;
/** An open cockpit looks far more often. */
const FRESH_MS = 15_000;

/** Keeps the state of each pull request as its forge has it. */
@Injectable()
export class PullRequests extends Process implements OnApplicationBootstrap {
  private readonly looks = new LRUCache<string, Promise<void>>({ max: 1000, ttl: FRESH_MS });

  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly hosts: Hosts,
    log: Logger,
  ) {
    super(log);
  }

  onApplicationBootstrap(): void {
    const findOpen = this.conversations.tracking(({ pullRequest }) => pullRequest?.state === 'open');
    void this.repeat(ROUND_MS, async () => {
      for (const { id, binding } of findOpen()) if (this.hosts.held(binding.scope.host)) await this.look(id);
    });
  }

  /** Those who look at about the same time share one request. It never rejects. */
  look(id: string): Promise<void> {
    const look =
      this.looks.get(id) ??
      this.refresh(id).catch((err: unknown) =>
        this.log.warn({ err, conversation: id }, 'A pull request could not be read'),
      );
    if (!this.looks.has(id)) this.looks.set(id, look);
    return look;
  }

  /** One that is closed can be opened again. */
  async refresh(id: string): Promise<void> {
    const { pullRequest, worktreeBranch, binding } = this.conversations.require(id);
    if (!pullRequest || pullRequest.state === 'merged' || worktreeBranch === null) return;
    const { host, workspace } = binding.scope;
    const seen = await this.hosts.ask(host).readPullRequest({ workspace, number: pullRequest.number });
    await this.commands.execute(id, systemMetadata('reactor'), (conversation, context) =>
      notePullRequest(
        conversation,
        { ...seen, commit: (conversation.pullRequest ?? pullRequest).commit },
        context,
      ),
    );
  }
}
