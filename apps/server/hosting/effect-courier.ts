import type { Logger } from 'pino';
import {
  pendingEffects,
  readText,
  type Conversation,
  type PendingEffect,
} from '../../../libs/conversations/index.js';
import type { BlobStore } from '../../../libs/event-sourcing/index.js';
import type { Hold } from './hosts.js';
import { outlastOutage } from './outlast-outage.js';

interface Deliveries {
  handedOver: Set<string>;
  /** Reading a long prompt takes time, and an interrupt must not overtake it. */
  last: Promise<void>;
}

/** Hands the host each effect that a conversation's state owes it, once and in order. */
export class EffectCourier {
  private readonly deliveries = new Map<string, Deliveries>();

  constructor(
    private readonly host: Hold,
    private readonly blobs: BlobStore,
    private readonly log: Logger,
    private readonly stopped: AbortSignal,
  ) {}

  deliver(conversation: Conversation): void {
    const owed = pendingEffects(conversation, this.host.incarnation);
    const earlier = this.deliveries.get(conversation.id);
    let last = earlier?.last ?? Promise.resolve();
    for (const effect of owed.filter(({ id }) => !earlier?.handedOver.has(id))) {
      last = last
        .then(() => this.handOver(conversation, effect))
        .catch((err: unknown) =>
          this.log.error(
            { err, conversation: conversation.id, effect: effect.type },
            'An effect could not be handed to the host',
          ),
        );
    }
    if (owed.length === 0) this.deliveries.delete(conversation.id);
    else this.deliveries.set(conversation.id, { handedOver: new Set(owed.map(({ id }) => id)), last });
  }

  private async handOver({ id, binding }: Conversation, effect: PendingEffect): Promise<void> {
    const address = { conversation: id, execution: binding.execution };
    if (effect.type !== 'prompt') {
      this.host.calls.perform({ ...address, ...effect });
      return;
    }
    const text = await outlastOutage(() => readText(this.blobs, effect.text), this.stopped);
    // Model APIs refuse a lone surrogate, and a harness would keep sending it with every later prompt.
    this.host.calls.perform({ ...address, ...effect, text: text.toWellFormed() });
  }
}
