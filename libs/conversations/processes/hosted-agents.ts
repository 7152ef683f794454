import { Injectable } from '@nestjs/common';
import type { NumberedObservation } from '../../contracts/index.js';
import { passOverUnreadable } from '../../event-log/index.js';
import { systemMetadata, type Metadata } from '../../event-sourcing/index.js';
import { Agents } from '../../hosts/index.js';
import { ConversationCommands } from '../conversation-commands.js';
import type { Conversation } from '../domain/state/conversation.js';
import { notice } from '../domain/turns/messages.js';
import { pendingEffects } from '../domain/runs/effects.js';
import { forceStopUnasked } from '../domain/stops/begin-stop.js';
import { Conversations } from '../projections/conversations.js';
import { DueCommands } from './due-commands.js';
import { LiveRuns } from './live-runs.js';
import { ObservationIntake } from './observation-intake.js';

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
