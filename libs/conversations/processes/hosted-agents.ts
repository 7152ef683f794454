import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import type { NumberedObservation } from '../../contracts/index.js';
import { isOutage, outlastOutage } from '../../contracts/outages.js';
import { passOverUnreadable } from '../../event-log/index.js';
import { BlobStore, Logger, systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { Agents } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import { interruptIfSpent } from '../domain/runs/budget.js';
import { pendingEffects } from '../domain/runs/effects.js';
import { groupText, observeGroup } from '../domain/runs/observations.js';
import type { HeldRule } from '../domain/state/allow-rules.js';
import type { Conversation } from '../domain/state/conversation.js';
import { forceStopUnasked } from '../domain/stops/begin-stop.js';
import { inPlaceOfApproval } from '../domain/turns/answers-by-rule.js';
import { shownIntent } from '../domain/turns/approvals.js';
import { notice } from '../domain/turns/messages.js';
import { writeText } from '../projections/blob-content.js';
import { Conversations } from '../projections/conversations.js';
import { CapWatch } from '../projections/spending.js';
import { AlwaysAllow } from './always-allow.js';
import { DueCommands } from './due-commands.js';
import { LiveRuns } from './live-runs.js';

interface Arrived {
  host: string;
  numbered: NumberedObservation;
  /** Minted on arrival, since a blob may be written under it before the decision is made. */
  id: string;
  acknowledge: () => void;
}

/** The server's end of the host link: it stores each conversation's observations in order, once. */
@Injectable()
export class ObservationIntake {
  private readonly lines = new Map<string, Arrived[]>();
  private readonly givingUp = new AbortController();

  constructor(
    private readonly commands: ConversationCommands,
    private readonly alwaysAllow: AlwaysAllow,
    private readonly caps: CapWatch,
    private readonly blobs: BlobStore,

    private readonly log: Logger,
  ) {}

  observe(host: string, numbered: NumberedObservation): Promise<void> {
    return new Promise((acknowledge) => {
      const { conversation } = numbered;
      const line = this.lines.get(conversation) ?? [];
      line.push({ host, numbered, id: randomUUID(), acknowledge });
      if (this.lines.has(conversation)) return;
      this.lines.set(conversation, line);
      // The rest of what came with it then joins the first batch.
      queueMicrotask(() => void this.drain(conversation, line));
    });
  }

  /** A server that is stopping cannot wait for a log that is away. */
  stopWaitingForLog(): void {
    this.givingUp.abort();
  }

  /** A batch is stored whole before the next is begun, so a retry can never let a later observation pass it. */
  private async drain(conversation: string, line: Arrived[]): Promise<void> {
    while (line.length > 0) {
      // The daily caps must have counted a model call before what follows it is decided.
      const batch = line.splice(0, line.findIndex(isUsage) + 1 || line.length);
      try {
        await this.store(batch).catch((error: unknown) => this.storeAgain(batch, error));
      } catch (err) {
        this.log.error({ err, conversation }, 'An observation from the host could not be stored');
        // A host will send these to another server, which would take them for repeats if a later one were stored.
        if (isOutage(err)) batch.push(...line.splice(0));
      }
      for (const { acknowledge } of batch) acknowledge();
    }
    this.lines.delete(conversation);
  }

  /** Getting ready to retry costs a tenth of storing a few words, so the first try goes without. */
  private storeAgain(batch: Arrived[], error: unknown): Promise<void> {
    const { signal } = this.givingUp;
    if (!isOutage(error) || signal.aborted) throw error;
    return outlastOutage(() => this.store(batch), signal);
  }

  private async store(batch: Arrived[]): Promise<void> {
    const rules = new Map<string, HeldRule | undefined>();
    for (const { host, numbered, id } of batch) {
      const { observation } = numbered;
      if (observation.type !== 'decision-requested') continue;
      await writeText(this.blobs, id, shownIntent(observation.intent), metadataOf(host, numbered));
      rules.set(id, await this.alwaysAllow.ruleForNew(numbered));
    }
    const outcomes = await Promise.allSettled(
      groupText(batch).map((group) => {
        const [{ host, numbered, id }] = group;
        return this.commands[isUsage(group[0]) ? 'execute' : 'append'](
          numbered.conversation,
          metadataOf(host, numbered),
          (conversation, { at }) => {
            const [events, rule] = [observeGroup(conversation, group, { id, at }), rules.get(id)];
            const decided = rule ? inPlaceOfApproval(events, rule, { id, at }) : events;
            return interruptIfSpent(conversation, decided, this.caps.reached, { id, at });
          },
        );
      }),
    );
    const failures = outcomes.flatMap((outcome): unknown[] =>
      outcome.status === 'rejected' ? [outcome.reason] : [],
    );
    if (failures.length > 0) throw failures.find(isOutage) ?? failures[0];
  }
}

function isUsage({ numbered }: Arrived): boolean {
  return numbered.observation.type === 'usage-measured';
}

function metadataOf(host: string, { execution, incarnation, number }: NumberedObservation): Metadata {
  return { actor: `host:${host}`, causation: `${incarnation}:${number}`, correlation: execution };
}

/** Conversations, as their hosts see them. */
@Injectable()
export class HostedAgents implements Agents {
  constructor(
    private readonly commands: ConversationCommands,
    private readonly conversations: Conversations,
    private readonly runs: LiveRuns,
    private readonly due: DueCommands,
    private readonly intake: ObservationIntake,
  ) {}

  countOn = (host: string): number => this.runs.idsOn(host).size;
  isOn = (host: string, conversation: string): boolean => this.runs.idsOn(host).has(conversation);
  inTurnOn = (host: string): string[] => this.runs.inTurnOn(host);
  runsOn = (host: string): string[] => this.runs.on(host).map(({ binding }) => binding.execution);
  observe = (host: string, observation: NumberedObservation): Promise<void> =>
    this.intake.observe(host, observation);
  settle = (host: string): Promise<void> => this.due.settle(host);

  /** A host knows of no agent that the projections do not have. */
  isFor(host: string, { conversation }: NumberedObservation): boolean {
    return this.conversations.find(conversation)?.binding.scope.host === host;
  }

  async tell(host: string, text: string, metadata: Metadata): Promise<void> {
    const tell = ({ id }: Conversation): Promise<unknown> =>
      this.commands.execute(id, metadata, (_, context) => notice(text, context)).catch(passOverUnreadable);
    await Promise.all(this.runs.on(host).map(tell));
  }

  needsBlob({ id, incarnation }: { id: string; incarnation: string }, blob: string): boolean {
    return this.runs
      .on(id)
      .flatMap((conversation) => pendingEffects(conversation, incarnation))
      .some((effect) =>
        effect.type === 'start'
          ? effect.history?.blob === blob
          : effect.type === 'prompt' && effect.attachments.some((file) => file.blob === blob),
      );
  }

  async stopAllOn(host: string, cause: 'server-stopping' | 'host-stopping'): Promise<void> {
    const stop = async ({ id }: Conversation): Promise<void> => {
      await this.commands.execute(id, systemMetadata('server'), (state, context) =>
        forceStopUnasked(state, cause, context),
      );
      await this.conversations.until(id, ({ binding }) => binding.state !== 'stopping');
    };
    await Promise.allSettled(this.runs.on(host).map(stop));
  }
}
