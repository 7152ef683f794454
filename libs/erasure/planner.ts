import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Injectable } from '@nestjs/common';
import { holdsSecret } from '../audit/index.js';
import { ErasurePlan, isFinal } from '../contracts/index.js';
import { IMPORTED } from '../contracts/read-only.js';
import {
  allowRuleStreams,
  ruleStreamOf,
  type HeldRule,
  ChatFeed,
  checkoutRefOf,
  Conversations,
  type Conversation,
} from '../conversations/index.js';
import { EventLog, passOverUnreadable } from '../event-log/index.js';
import { streamName } from '../event-sourcing/index.js';
import { Executions } from '../executions/index.js';
import { Hosts } from '../hosts/index.js';
import { Subjects } from '../inbox/index.js';
import { DataFolder, Settings } from '../settings/index.js';
import { WithheldSecrets } from '../withholding/index.js';
import { Extents, type Extent, type Subject } from './extents.js';

/** Says what an erasure would destroy and what it would leave, before anyone is asked to confirm it. */
@Injectable()
export class Planner {
  constructor(
    private readonly extents: Extents,
    private readonly subjects: Subjects,
    private readonly executions: Executions,
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly hosts: Hosts,
    private readonly withheld: WithheldSecrets,
    private readonly eventLog: EventLog,
    private readonly settings: Settings,
  ) {}

  async plan(subject: Subject): Promise<ErasurePlan> {
    const extent = this.extents.of(subject);
    const { streams, conversations, task } = extent;
    const execution = this.executions.find(subject.id);
    const worktrees: ErasurePlan['worktrees'] = [];
    for (const conversation of conversations) {
      const { worktreeBranch: branch, binding } = conversation;
      if (branch === null) continue;
      const inspecting = this.hosts.ask(binding.scope.host).inspectWorktree(checkoutRefOf(conversation));
      worktrees.push({ branch, work: await inspecting.catch(() => null) });
    }
    return {
      ...subject,
      title: this.subjects.titleOf(`${subject.type}-${subject.id}`) ?? '',
      streams,
      running:
        conversations.some(({ binding }) => binding.state !== 'stopped') ||
        task?.ending === null ||
        (execution !== undefined && !isFinal(execution.state)),
      worktrees,
      copies: [...new Set(await this.copiesOf(extent))],
    };
  }

  private async copiesOf(extent: Extent): Promise<string[]> {
    const copies = this.extents
      .builtOn(extent)
      .map((stream) => `${inWords(stream)}, which came from it or builds on it`);
    for (const conversation of extent.conversations)
      for await (const copy of this.copiesOfConversation(conversation)) copies.push(copy);
    for (const stream of extent.streams)
      if (await holdsSecret(this.eventLog, this.withheld.mask, stream).catch(passOverUnreadable))
        copies.push('a withheld secret that it holds, which the log keeps in order to hide it');
    const store = dirname(new DataFolder(this.settings.data).log);
    for (const name of readdirSync(store).filter((each) => each.startsWith('lost-')))
      copies.push(`${join(store, name)}, which has the read models from before a loss`);
    return copies;
  }

  private async *copiesOfConversation(conversation: Conversation): AsyncGenerator<string> {
    const { id, binding, isolation, imported, forked, landed, pullRequest, hasHistory } = conversation;
    const { host, workspace } = binding.scope;
    const { imports, records } = this.feed;
    if (forked && this.conversations.find(forked.source))
      yield `the conversation ${forked.source}, which it was forked from`;
    if (imported) yield 'the history file that it was imported from';
    for (const stream of this.extents.importedLike(conversation))
      yield `${inWords(stream)}, imported under the same title`;
    for (const relative of [imports.parentOf(id) ?? [], imports.subagentsOf(id)].flat())
      yield `the conversation ${relative}, imported as its parent or subagent`;
    // From the log, which keeps the words of a revoked rule too.
    const rules = streamName(allowRuleStreams, ruleStreamOf({ workspace, conversation: null }));
    for await (const { type, data } of this.eventLog.read(rules)) {
      const { rule } = data as { rule: HeldRule };
      if (type === 'allow-rule-made' && records.find(id, 'nativeDecision', rule.decision))
        yield `the always-allow rule ${rule.id} of the workspace ${workspace}, made from one of its approvals, even if revoked`;
    }
    if (landed) yield `the commit ${landed.commit}, which it landed on ${landed.base}`;
    if (pullRequest) yield `the pull request ${pullRequest.url}, and its branch there`;
    if (host === IMPORTED || !hasHistory) return;
    const offer = this.hosts.offersAt(binding.scope).workspace;
    if (!offer)
      yield `its snapshots and any branch in the workspace ${workspace}, unless you first give that back to its host`;
    if (isolation === 'shared') {
      yield `what its agent wrote in the workspace ${workspace}`;
      return;
    }
    yield `its commits in the workspace ${workspace}: those that were merged${offer?.cloned ? '' : ', and the others until "git gc --prune=now"'}`;
    yield 'its commits in other worktrees of that workspace, which borrow them until they are removed';
  }
}

function inWords(stream: string): string {
  return `the ${stream.replace('-', ' ')}`;
}
