import { Injectable } from '@nestjs/common';
import { filter, firstValueFrom, fromEvent, merge, timer } from 'rxjs';
import type { Caller } from '../../../api/index.js';
import {
  Approval,
  DecklogError,
  Entry,
  parentCallOf,
  QueueItem,
  StopResult,
  TurnResult,
  type RecordKind,
  type RecordOf,
} from '../../../contracts/index.js';
import { BlobStore } from '../../../event-sourcing/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import { isUnderWay } from '../../domain/state/queries.js';
import { approvalId } from '../../domain/turns/approvals.js';
import { withContent } from '../../projections/blob-content.js';
import { ChatFeed } from '../../projections/chat-feed.js';
import { Conversations } from '../../projections/conversations.js';
import { entriesNewestFirst } from '../../projections/pages.js';
import { Statuses } from '../../projections/statuses.js';

/** Says how prompts and stops stand, from the read models. */
@Injectable()
export class TurnResults {
  constructor(
    private readonly conversations: Conversations,
    private readonly feed: ChatFeed,
    private readonly statuses: Statuses,
    private readonly blobs: BlobStore,
  ) {}

  /** Of the prompt with this request or, by default, the latest. */
  async ofPrompt(
    caller: Caller,
    id: string,
    request: string | undefined,
    seconds: number,
    hangUp: AbortSignal,
  ): Promise<TurnResult> {
    const { id: item } = this.itemOf(this.conversations.observedBy(caller, id), request);
    const present = (): QueueItem => this.record(id, 'queueItem', item) as QueueItem;
    const isDue = (): boolean =>
      !isUnderWay(present().state) || this.statuses.find(id)?.state === 'needs-you';
    if (!isDue() && !hangUp.aborted) {
      const changes = merge(
        this.feed.changesOf(id).pipe(filter(({ minor }) => !minor)),
        this.statuses.changesOf(id),
      );
      await firstValueFrom(
        merge(changes.pipe(filter(isDue)), timer(seconds * 1000), fromEvent(hangUp, 'abort')),
      );
    }
    // The grant may have ended meanwhile.
    const conversation = this.conversations.observedBy(caller, id);
    const { state, failureReason: reasonCode, request: prompt } = present();
    return {
      conversation: id,
      request: prompt,
      state,
      reasonCode,
      answer: state === 'finished' || state === 'failed' ? this.answerTo(conversation, prompt) : '',
      status: this.statuses.find(id) ?? null,
      approval: (await this.approvals(conversation))[0] ?? null,
      question: this.statuses.questionsOf(conversation)[0] ?? null,
    };
  }

  approvals(conversation: Conversation): Promise<Approval[]> {
    const held = conversation.questions.flatMap(
      ({ id }) => this.feed.records.find(conversation.id, 'approval', approvalId(conversation, id)) ?? [],
    );
    return Promise.all(held.map(({ record }) => withContent(this.blobs, record) as Promise<Approval>));
  }

  /** Resolves once the stop has ended, however that is. */
  async ofStop(id: string, stopId: string | null): Promise<StopResult> {
    await this.conversations.until(
      id,
      ({ binding }) =>
        binding.stop !== stopId ||
        stopId === null ||
        binding.state === 'stopped' ||
        binding.state === 'uncertain',
    );
    const stop = this.record(id, 'stop', stopId);
    return {
      stop,
      turnProof: this.record(id, 'turnProof', stop?.turnEvidence),
      cohortProof: this.record(id, 'cohortProof', stop?.supervisorEvidence),
      effectReport: this.record(id, 'effectReport', stop?.effectsEvidence),
      status: this.statuses.find(id) ?? null,
    };
  }

  private itemOf({ id, queue }: Conversation, request: string | undefined): QueueItem {
    const item =
      request === undefined
        ? (queue.findLast(({ state }) => isUnderWay(state)) ?? this.feed.records.lastChanged(id, 'queueItem'))
        : this.record(id, 'queueItem', `${request}.item`);
    if (item) return item as QueueItem;
    throw new DecklogError(
      'not_found',
      `The conversation has had no ${request === undefined ? '' : 'such '}prompt.`,
    );
  }

  private record<Kind extends RecordKind>(
    id: string,
    kind: Kind,
    record?: string | null,
  ): RecordOf<Kind> | null {
    return record
      ? ((this.feed.records.find(id, kind, record)?.record as RecordOf<Kind> | undefined) ?? null)
      : null;
  }

  private answerTo(conversation: Conversation, request: string): string {
    const parts: Entry[] = [];
    for (const entry of entriesNewestFirst(this.feed, conversation)) {
      if (entry.request !== request || parentCallOf(entry.message)) continue;
      if (entry.role === 'user') break;
      if (entry.role === 'assistant') parts.unshift(entry);
      if (parts[0]?.part === 0) break;
    }
    const texts = parts.flatMap(({ content }) => content.filter((block) => block.type === 'text'));
    return texts.map(({ text, fragment }, index) => (index > 0 && !fragment ? `\n\n${text}` : text)).join('');
  }
}
