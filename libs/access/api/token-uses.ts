import { Injectable } from '@nestjs/common';
import { outlastOutage } from '../../contracts/outages.js';
import { CommandBus, Logger, Process, systemMetadata, type Work } from '../../event-sourcing/index.js';
import { noteUse, type Token } from '../domain/actor.js';
import { Actors } from '../projections/actors.js';

/** So a token that is always in use adds 24 events a day, and one that is thrown away at once adds none. */
const FIRST_STORED_AFTER_MS = 60_000;
const STORED_EVERY_MS = 60 * 60_000;

/** When each token was last used. A request only changes memory, and the log is told now and then. */
@Injectable()
export class TokenUses extends Process {
  private readonly unstored = new Map<string, { actor: string; at: number }>();

  constructor(
    private readonly bus: CommandBus,
    private readonly actors: Actors,
    log: Logger,
  ) {
    super(log);
  }

  note(actor: string, token: string): void {
    const isFirst = !this.unstored.has(token);
    this.unstored.set(token, { actor, at: Date.now() });
    if (isFirst) void this.wake(token);
  }

  lastOf({ id, lastUsedAt }: Token): string | null {
    const at = this.unstored.get(id)?.at;
    const noted = at === undefined ? undefined : new Date(at).toISOString();
    return (
      [lastUsedAt, noted]
        .filter((time) => time !== undefined)
        .sort()
        .at(-1) ?? null
    );
  }

  protected override workOf(id: string): Work[] {
    const use = this.unstored.get(id);
    const token = use && this.actors.find(use.actor)?.tokens.find((one) => one.id === id);
    if (!token) {
      this.unstored.delete(id);
      return [];
    }
    const dueAt = token.lastUsedAt
      ? Date.parse(token.lastUsedAt) + STORED_EVERY_MS
      : Date.parse(token.createdAt) + FIRST_STORED_AFTER_MS;
    const store = async (): Promise<void> => {
      const usedAt = new Date(use.at).toISOString();
      await this.bus.execute(this.actors, use.actor, systemMetadata('reactor'), (actor) =>
        noteUse(actor, id, usedAt),
      );
      if (this.unstored.get(id) === use) this.unstored.delete(id);
    };
    return [{ key: id, dueAt, run: () => outlastOutage(store, this.stopped) }];
  }
}
