import { Commands } from './commands.js';
import { Mutex } from 'async-mutex';
import { defer, distinctUntilChanged, map, of, take, type Observable } from 'rxjs';
import { isBeingEdited } from '../../contracts/being-edited.js';
import { isBudgetReason, MODEL_PROBLEMS } from '../../contracts/conversation-reasons.js';
import type { QuestionMark } from '../../contracts/conversation-status.js';
import { DecklogError } from '../../contracts/errors.js';
import type {
  Approval,
  Binding,
  ChatEvent,
  Command,
  Draft,
  FrozenPayload,
  QueueItem,
  Receipt,
  Reply,
  Stop,
  Upload,
} from '../../contracts/index.js';
import type { Answers } from '../../contracts/questions.js';
import type { HttpApi } from '../http/http-api.js';
import { answerApproval, forceStop, recover, stopWith } from './control.js';
import type { ConversationFeed } from './conversation-feed.js';
import {
  endOf,
  sendDraft,
  Uploader,
  type FileToUpload,
  type PromptOptions,
  type SentPrompt,
  type UploadOptions,
} from './prompts.js';
import { perform, recordIn, request, type RequestOptions } from './requests.js';
import type { SessionState } from './state.js';

const GO_ON = 'Go on from where you stopped.';

/** One connection to one conversation. Every action but `request` throws `RejectedError` on a refusal. */
export class Session {
  readonly conversation: string;
  /** The present state and each later one. It completes when the session ends. */
  readonly state$: Observable<SessionState>;
  /** Each event from now on, once and in order, across reconnects. */
  readonly events$: Observable<ChatEvent>;
  /** For a session that was attached with `commands`. */
  readonly commands: Commands;
  private readonly uploader: Uploader;
  private readonly sending = new Mutex();

  constructor(
    private readonly feed: ConversationFeed,
    private readonly http: HttpApi & { outages$: Observable<unknown> },
  ) {
    this.conversation = feed.conversation;
    this.state$ = defer(() => (this.state.error ? of(this.state) : feed.states));
    this.events$ = feed.events.asObservable();
    this.commands = new Commands(http, feed.conversation);
    this.uploader = new Uploader(feed);
  }

  get state(): SessionState {
    return this.feed.state;
  }

  /** The present value of one field, and each change to it. */
  watch<K extends keyof SessionState>(field: K): Observable<SessionState[K]> {
    return this.state$.pipe(
      map((state) => state[field]),
      distinctUntilChanged(),
    );
  }

  /** The first truthy value that `select` gives. Rejects if the session ends without one. */
  until<T>(select: (state: SessionState) => T | false | null | undefined): Promise<T> {
    return this.feed.until(select);
  }

  /** Any command. A refusal is a reply with a `rejected` receipt. */
  request(command: Command, options?: RequestOptions): Promise<Reply> {
    return request(this.feed, command, options);
  }

  /** Adds the next older page to the transcript, and tells whether there is yet another. */
  async loadOlder(limit?: number): Promise<boolean> {
    const cursor = this.state.transcript.olderCursor;
    if (cursor === null) return false;
    const [page, marks] = await Promise.all([
      this.http.getPage(this.conversation, { cursor, limit }),
      this.state.conversationStatus && this.http.getMarks(this.conversation, { cursor, limit }),
    ]);
    if (this.state.transcript.olderCursor === cursor) this.feed.addOlderPage(page, marks?.items ?? []);
    return this.state.transcript.olderCursor !== null;
  }

  /** Puts another branch of an imported conversation in the transcript. */
  async showBranch(branch: string): Promise<void> {
    this.feed.startFrom(await this.http.getPage(this.conversation, { branch }));
  }

  async takeOver(): Promise<void> {
    await perform(this.feed, { operation: 'takeover' });
  }

  async createDraft(text: string, options?: PromptOptions): Promise<Draft> {
    const draft = recordIn(await perform(this.feed, { operation: 'create-draft', text }), 'draft');
    return options?.attachments?.length ? this.updateDraft(draft, text, options) : draft;
  }

  async updateDraft(draft: Draft, text: string, options?: PromptOptions): Promise<Draft> {
    const attachments = options?.attachments?.map((one) => (typeof one === 'string' ? one : one.id));
    const update = {
      draft: draft.id,
      revision: draft.revision,
      text,
      attachments: attachments ?? draft.attachments,
    };
    return recordIn(await perform(this.feed, { operation: 'update-draft', ...update }), 'draft');
  }

  async discardDraft({ id, revision }: Draft): Promise<void> {
    await perform(this.feed, { operation: 'discard-draft', draft: id, revision });
  }

  upload(file: FileToUpload, options?: UploadOptions): Promise<Upload> {
    return this.uploader.upload(file, options);
  }

  /** Resolves once the prompt is queued. If it is refused, the text stays in `state.drafts`. */
  send(text: string, options?: PromptOptions): Promise<SentPrompt> {
    return this.sendInOrder(() => this.createDraft(text, options));
  }

  sendDraft(draft: Draft): Promise<SentPrompt> {
    return this.sendInOrder(() => Promise.resolve(draft));
  }

  /** The last receipt of a prompt of yours that was queued by a route, as comments are. */
  endOf(item: QueueItem): Promise<Receipt> {
    return endOf(this.feed, item);
  }

  /** Sends one prompt that was returned or not delivered, or with no argument every returned one in order. */
  async sendAgain(prompt?: Draft | QueueItem): Promise<SentPrompt[]> {
    const chosen = prompt ? [prompt] : this.state.drafts.filter((draft) => draft.recoveredFrom !== null);
    const sent: SentPrompt[] = [];
    for (const one of chosen) sent.push(await this.sendInOrder(() => this.draftOf(one)));
    return sent;
  }

  /** The next step `try-again`. An agent that had begun to act is asked to go on, so that it does nothing twice. */
  async tryAgain(): Promise<SentPrompt> {
    const { conversationStatus, undelivered, transcript, grant } = this.state;
    const code = conversationStatus?.code ?? '';
    if (Object.hasOwn(MODEL_PROBLEMS, code)) {
      const last = transcript.messages.findLast(({ role }) => role === 'user' || role === 'tool');
      const prompt = last?.role === 'user' && last.blocks.find((block) => block.type === 'text');
      return this.send(prompt ? prompt.text : GO_ON);
    }
    const own = undelivered.findLast(({ actor }) => actor === grant?.actor);
    if (own) return this.sendInOrder(() => this.draftOf(own));
    if (code === 'budget-raised' || isBudgetReason(code)) return this.send(GO_ON);
    throw new DecklogError('refused', 'Only its author can send that prompt again.', 'Write a new one.');
  }

  /** Neither the prompt nor any behind it starts until it is edited, released, cancelled or returned. */
  holdQueued({ id }: QueueItem): Promise<QueueItem> {
    return this.http.setQueuedHeld(this.conversation, id, true);
  }

  releaseQueued({ id }: QueueItem): Promise<QueueItem> {
    return this.http.setQueuedHeld(this.conversation, id, false);
  }

  /** The prompt keeps its place, and its attachments unless others are given. A draft replaces both. */
  async editQueued(item: QueueItem, text: string | Draft, options: PromptOptions = {}): Promise<QueueItem> {
    if (typeof text === 'string') {
      const attachments = options.attachments ?? (await this.payloadOf(item)).uploads;
      return this.editQueued(item, await this.createDraft(text, { attachments }));
    }
    const edit = { item: item.id, revision: item.revision, draft: text.id, draftRevision: text.revision };
    return recordIn(await perform(this.feed, { operation: 'edit-queued', ...edit }), 'queueItem');
  }

  /** The prompt becomes the plain draft that the item's `recoveredDraft` names. */
  async cancelQueued({ id, revision }: QueueItem): Promise<QueueItem> {
    return recordIn(
      await perform(this.feed, { operation: 'cancel-queued', item: id, revision }),
      'queueItem',
    );
  }

  approve(approval: Approval): Promise<Approval> {
    return answerApproval(this.feed, approval, 'allow-once');
  }

  deny(approval: Approval): Promise<Approval> {
    return answerApproval(this.feed, approval, 'deny');
  }

  /** For each part, the labels chosen or your own words. None declines to answer. A plan takes `[[ACCEPT_PLAN]]`. */
  async answer({ id }: QuestionMark, answers: Answers): Promise<void> {
    await this.http.answerQuestion(this.conversation, id, answers);
  }

  /**
   * Keeps the call from running, and makes the explanation the next prompt. It interrupts the turn, which cancels the
   * approval: an answer would let the agent go on to its other calls. Without that capability it only denies.
   */
  async denyAndExplain(approval: Approval, explanation: Draft): Promise<void> {
    // The prompts that the interrupt returns go back in the queue, up to one that waits for an edit.
    const held = this.state.queue.filter(({ state }) => state === 'queued').findIndex(isBeingEdited);
    const stop = this.state.grant?.capabilities.includes('interrupt') ? await this.interrupt() : null;
    if (!stop) await this.deny(approval);
    await this.sendDraft(explanation);
    const wanted = stop?.queueDrafts.slice(0, held < 0 ? undefined : held);
    for (const returned of this.state.drafts.filter(({ id }) => wanted?.includes(id)))
      await this.sendDraft(returned);
  }

  /** Resolves with the stop as it ended: `turn-interrupted`, `uncertain` or `superseded`. */
  interrupt(): Promise<Stop> {
    return stopWith(this.feed, { operation: 'interrupt' });
  }

  /** Confirms by itself, so ask the user first. Resolves with the stop, `stopped` or `uncertain`. */
  forceStop(): Promise<Stop> {
    // While the log cannot be written this waits for its proof, but the agent must not. The refusal of an
    // emergency stop can be dropped: the ordinary one meets it too.
    const { controllerConnection, admission } = this.state.binding ?? {};
    const mayStop = controllerConnection === this.state.connection || admission === 'closed';
    const watching = this.http.outages$.pipe(take(1)).subscribe(() => {
      if (mayStop) this.http.emergencyStop(this.conversation, { takeOver: true }).catch(() => undefined);
    });
    return forceStop(this.feed).finally(() => watching.unsubscribe());
  }

  /** Confirms by itself, so show `state.effectReport` first. Resolves once the new run is active. */
  recover(): Promise<Binding> {
    return recover(this.feed);
  }

  /** Saves the text as a draft, recovers if the agent is stopped, and sends. */
  resumeAndSend(text: string, options?: PromptOptions): Promise<SentPrompt> {
    return this.sendInOrder(async () => {
      const draft = await this.createDraft(text, options);
      if (this.state.binding?.state === 'stopped') await this.recover();
      return draft;
    });
  }

  /** Replaces the socket now, as when a device wakes or changes network. */
  reconnect(): void {
    this.feed.reconnect();
  }

  /** Admitted work goes on, and the connection can be continued by `attach`. */
  close(): void {
    this.feed.close();
  }

  /** Preparing a draft takes a varying number of requests, which must not reorder prompts. */
  private sendInOrder(prepare: () => Promise<Draft>): Promise<SentPrompt> {
    return this.sending.runExclusive(async () => sendDraft(this.feed, await prepare()));
  }

  private async draftOf(prompt: Draft | QueueItem): Promise<Draft> {
    if (prompt.kind === 'draft') return prompt;
    const returned = this.state.drafts.find(
      ({ id, recoveredFrom }) => recoveredFrom === prompt.id || id === prompt.recoveredDraft,
    );
    if (returned) return returned;
    const { text, uploads } = await this.payloadOf(prompt);
    return this.createDraft(text, { attachments: uploads });
  }

  private payloadOf(item: QueueItem): Promise<FrozenPayload> {
    return this.http.getRecord(this.conversation, 'frozenPayload', item.frozenPayload);
  }
}
