import { randomUUID } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import type { Logger } from 'pino';
import type { Attachment, Host, HostServer, NumberedObservation } from '../../../libs/contracts/index.js';
import { observe, shownIntent, writeText } from '../../../libs/conversations/index.js';
import { BlobStore, type Origin } from '../../../libs/event-sourcing/index.js';
import { ConversationCommands } from '../conversations/conversation-commands.js';
import { HOST, LOGGER } from '../startup/resources.js';
import { isOutage, outlastOutage } from './outlast-outage.js';

interface Arrived {
  numbered: NumberedObservation;
  /** Minted on arrival, since a blob may be written under it before the decision is made. */
  id: string;
  acknowledge: () => void;
}

/** The server's end of the host link: it stores each conversation's observations in order, once. */
@Injectable()
export class ObservationIntake implements HostServer {
  private readonly lines = new Map<string, Arrived[]>();
  private readonly givingUp = new AbortController();

  constructor(
    private readonly commands: ConversationCommands,
    private readonly blobs: BlobStore,
    @Inject(HOST) private readonly host: Host,
    @Inject(LOGGER) private readonly log: Logger,
  ) {}

  observe(numbered: NumberedObservation): Promise<void> {
    return new Promise((acknowledge) => {
      const { conversation } = numbered;
      const line = this.lines.get(conversation) ?? [];
      line.push({ numbered, id: randomUUID(), acknowledge });
      if (this.lines.has(conversation)) return;
      this.lines.set(conversation, line);
      void this.drain(conversation, line);
    });
  }

  readAttachment({ blob }: Attachment): AsyncIterable<Uint8Array> {
    return this.blobs.read(blob);
  }

  /** A server that is stopping cannot wait for a log that is away. */
  stopWaitingForLog(): void {
    this.givingUp.abort();
  }

  /** A batch is stored whole before the next is begun, so a retry can never let a later observation pass it. */
  private async drain(conversation: string, line: Arrived[]): Promise<void> {
    while (line.length > 0) {
      const batch = line.splice(0);
      await outlastOutage(() => this.store(batch), this.givingUp.signal).catch((err: unknown) =>
        this.log.error({ err, conversation }, 'An observation from the host could not be stored'),
      );
      for (const { acknowledge } of batch) acknowledge();
    }
    this.lines.delete(conversation);
  }

  private async store(batch: Arrived[]): Promise<void> {
    for (const { numbered, id } of batch) {
      const { observation } = numbered;
      if (observation.type === 'decision-requested')
        await writeText(this.blobs, id, shownIntent(observation.intent), this.originOf(numbered));
    }
    const outcomes = await Promise.allSettled(
      batch.map(({ numbered, id }) =>
        this.commands.execute(numbered.conversation, this.originOf(numbered), (conversation, { at }) =>
          observe(conversation, numbered, { id, at }),
        ),
      ),
    );
    const failures = outcomes.flatMap((outcome): unknown[] =>
      outcome.status === 'rejected' ? [outcome.reason] : [],
    );
    if (failures.length > 0) throw failures.find(isOutage) ?? failures[0];
  }

  private originOf({ execution, incarnation, number }: NumberedObservation): Origin {
    return { actor: `host:${this.host.id}`, causation: `${incarnation}:${number}`, correlation: execution };
  }
}
