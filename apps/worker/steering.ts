import { setTimeout as delay } from 'node:timers/promises';
import {
  catchError,
  combineLatest,
  distinctUntilChanged,
  filter,
  firstValueFrom,
  fromEvent,
  map,
  of,
  skip,
  startWith,
  takeUntil,
  type Observable,
} from 'rxjs';
import {
  RejectedError,
  type Message,
  type QueueItem,
  type SentPrompt,
  type Session,
  type SessionState,
} from '../../libs/client/index.js';
import { controllerOf } from '../../libs/client/session/state.js';
import { BUDGET_REASONS } from '../../libs/contracts/conversation-reasons.js';
import type { BudgetReason } from '../../libs/contracts/index.js';
import { closingJson } from './payload.js';
import { AttemptFailure, persist, type Work } from './work.js';

const MAX_SENDINGS = 5;
/** "Deny and explain" is an interrupt, and at once a prompt. */
const EXPLANATION_MS = 3000;
/** How long an agent that has left work in the background, and given no payload, has before it is first asked for one. */
const BACKGROUND_GRACE_MS = 30_000;
/** To start the agent again would defy the person who did this. */
const STOPPED_BY_HAND = ['force-stopped', 'archived', 'discarded', 'landed'];

/**
 * Prompts an agent that people can take over. Control is theirs for as long as an approval or a turn of theirs needs
 * it, or for as long as they choose to keep it. How the latest turn ended is the worker's to handle, whoever began it.
 */
export class Steering {
  /** Ids in the queue: of the latest turn, of the one that was last answered for, and of an interrupt that was waited out. */
  private readonly turns: { latest?: string; heard?: string; excused?: string } = {};
  private readonly kept$: Observable<boolean>;
  private lacksPayload = false;

  constructor(
    private readonly session: Session,
    private readonly work: Work,
  ) {
    const { client, claim, signal, waiting } = work;
    this.kept$ = client.subscribe('tasks', claim.task).pipe(
      map(({ value }) => Boolean(value?.keptBy)),
      catchError(() => of(false)),
      takeUntil(fromEvent(signal, 'abort')),
    );
    const status$ = session.watch('conversationStatus').pipe(map((status) => status?.state));
    combineLatest([status$, this.kept$.pipe(startWith(false))]).subscribe(([state, isKept]) =>
      waiting.next(isKept || state === 'needs-you'),
    );
    session.watch('queue').subscribe((queue) => {
      this.turns.latest = queue.find(({ state }) => state !== 'queued')?.id ?? this.turns.latest;
    });
    // Should this fail, control still comes back at the end of the turn.
    waiting
      .pipe(distinctUntilChanged(), skip(1))
      .subscribe(() => void this.takeBackInTurn().catch(() => undefined));
  }

  async say(text: string): Promise<string> {
    const { turns } = this;
    const earlier = turns.latest;
    const sent = await this.deliver(text);
    await sent.ended;
    // One that was refused, or ran while the socket was away, was never seen to run.
    if (turns.latest === earlier) turns.latest = sent.item.id;
    // A dev server never ends. So the waits are bounded, and leave the attempt time for its checks.
    const most = (this.work.claim.spec.timeoutSeconds * 1000) / 4;
    const reply = await this.finalReply(
      Date.now() + (this.lacksPayload ? most : Math.min(most, BACKGROUND_GRACE_MS)),
    );
    this.lacksPayload = !closingJson(reply);
    return reply;
  }

  async hasMovedOn(): Promise<boolean> {
    const { turns } = this;
    await this.regainControl();
    const hasMoved = turns.heard !== turns.latest;
    turns.heard = turns.latest;
    return hasMoved;
  }

  /** Background work wakes the agent when it ends, so a reply without a payload may not be its last. */
  private async finalReply(deadline: number): Promise<string> {
    const { session, turns, work } = this;
    await this.regainControl();
    turns.heard = turns.latest;
    const seen = session.state.conversationStatus;
    const status = await work.client.getStatus(session.conversation).catch(() => seen);
    const { state, failureReason } = await this.latestTurn();
    if (state !== 'finished' && failureReason !== 'interrupted') throw this.failure(failureReason ?? state);
    const last = session.state.transcript.messages.findLast(
      ({ role, parentCall }) => !parentCall && role !== 'notice' && role !== 'compaction',
    );
    const reply = last?.role === 'assistant' ? textIn(last) : '';
    const willGoOn =
      status?.code &&
      ((status.code === 'background' && Date.now() < deadline) ||
        status.state === 'working' ||
        status.state === 'needs-you');
    if (!willGoOn || closingJson(reply)) return reply;
    await Promise.race([
      session.until(({ conversationStatus }) => conversationStatus !== seen),
      ...(Date.now() < deadline ? [delay(deadline - Date.now(), null, { signal: work.signal })] : []),
    ]);
    return this.finalReply(deadline);
  }

  /** A person who takes over before the prompt has reached the agent would otherwise be left with no task in it. */
  private async deliver(text: string): Promise<SentPrompt> {
    const { session } = this;
    for (let sendings = 0; sendings < MAX_SENDINGS; sendings += 1) {
      await this.regainControl();
      const { binding, conversationStatus } = session.state;
      if (binding?.state !== 'active') throw this.failure(conversationStatus?.code ?? 'stopped');
      try {
        const sent = await session.send(text);
        await session.until(() => sent.receipt.state !== 'admitted' && sent.receipt.state !== 'queued');
        if (sent.receipt.state !== 'recovered-as-draft') return sent;
      } catch (error) {
        if (!(error instanceof RejectedError)) throw error;
      }
    }
    throw new AttemptFailure(
      'provider_error',
      'prompt_not_sent',
      'Control kept moving before the prompt was sent.',
    );
  }

  /** Resolves once the agent is at rest, and either the worker's again or not running. */
  private async regainControl(): Promise<void> {
    const { session } = this;
    for (let refusals = 0; refusals < MAX_SENDINGS;) {
      await session.until(isAtRest);
      if (!hasControl(session.state)) await this.waitOutInterrupt();
      if (await this.isKept()) await firstValueFrom(this.kept$.pipe(filter((isKept) => !isKept)));
      if (!isAtRest(session.state)) continue;
      if (hasControl(session.state) || session.state.binding?.state !== 'active') return;
      const { controllerGeneration } = session.state.binding;
      try {
        await session.takeOver();
        await session.until(({ binding }) => binding?.controllerGeneration !== controllerGeneration);
      } catch (error) {
        if (!(error instanceof RejectedError)) throw error;
        refusals += 1;
      }
    }
  }

  /** Whoever interrupts the agent and says no more wants it to rest, so control is kept for them. */
  private async waitOutInterrupt(): Promise<void> {
    const { session, turns, work } = this;
    const { latest } = turns;
    if (latest === turns.excused || (await this.latestTurn()).failureReason !== 'interrupted') return;
    turns.excused = latest;
    const isExplained = (): boolean => turns.latest !== latest || session.state.queue.length > 0;
    if ((await this.isKept()) || (await Promise.race([session.until(isExplained), delay(EXPLANATION_MS)])))
      return;
    await persist(() => work.client.keepControl(session.conversation), work.signal);
  }

  /** A takeover would return the prompts that wait, and so lose a person's. */
  private async takeBackInTurn(): Promise<void> {
    const mayTake = ({ state } = this.session): boolean =>
      !hasControl(state) &&
      controllerOf(state) !== undefined &&
      state.conversationStatus?.state === 'working' &&
      state.queue.every((item) => item.state !== 'queued');
    if (mayTake() && !(await this.isKept()) && mayTake()) await this.session.takeOver();
  }

  private async isKept(): Promise<boolean> {
    const { client, claim, signal } = this.work;
    return (await persist(() => client.getTask(claim.task), signal)).keptBy !== null;
  }

  private latestTurn(): Promise<QueueItem> {
    const { client, signal } = this.work;
    return persist(
      () => client.getRecord(this.session.conversation, 'queueItem', this.turns.latest as string),
      signal,
    );
  }

  private failure(reason: string): AttemptFailure {
    const code = reason.replaceAll('-', '_');
    if (Object.hasOwn(BUDGET_REASONS, reason))
      return new AttemptFailure('incomplete', code, BUDGET_REASONS[reason as BudgetReason]);
    if (STOPPED_BY_HAND.includes(reason))
      return new AttemptFailure('cancelled', code, 'A person stopped its agent.');
    const message = `The agent's turn failed (${reason}). ${latestNotice(this.session)}`;
    return new AttemptFailure('provider_error', 'agent_failed', message);
  }
}

function hasControl({ binding, connection }: SessionState): boolean {
  return binding?.controllerConnection === connection;
}

function isAtRest({ queue, binding }: SessionState): boolean {
  const isOver = binding?.state === 'stopped' || binding?.state === 'uncertain';
  return queue.length === 0 && (binding?.admission === 'open' || isOver);
}

/** It names the cause of a failure, such as a harness that died or a model's error. */
export function latestNotice({ state }: Session): string {
  return textIn(state.transcript.messages.findLast(({ role }) => role === 'notice'));
}

function textIn(message: Message | undefined): string {
  return (message?.blocks ?? []).map((block) => (block.type === 'text' ? block.text : '')).join('');
}
