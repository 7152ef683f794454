import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Routes, type Handlers } from '../../api/index.js';
import type { Matches } from '../../contracts/index.js';
import { BEFORE_FIRST_EVENT, EventLog, UnreadableEvent } from '../../event-log/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import {
  ALL_WITHHOLDINGS,
  lift,
  Mask,
  tidySecret,
  WithheldSecrets,
  withhold,
  withoutSecret,
  type HeldWithholding,
} from '../../withholding/index.js';
import { BLOB_PREFIX, EventMask, holdsSecret } from '../disclosed-stream.js';

/** Well within the minute after which proxies commonly drop a silent request. */
const MAX_COUNTING_MS = 20_000;

@Routes()
export class WithholdingRoutes {
  constructor(
    private readonly eventLog: EventLog,
    private readonly commands: CommandBus,
    private readonly withheld: WithheldSecrets,
  ) {}

  readonly handlers: Handlers = {
    'GET withholdings': () => ({ items: this.withheld.inForce.map(withoutSecret) }),
    'POST withholdings': async ({ caller, body: { secret: given, reason = '' } }) => {
      const secret = tidySecret(given);
      const { after } = await this.commands.execute(
        this.withheld,
        ALL_WITHHOLDINGS,
        caller.metadata,
        (inForce) => withhold(inForce, { id: randomUUID(), secret, reason, by: caller.id }),
      );
      const made = after.find((one) => one.secret === secret) as HeldWithholding;
      return { ...withoutSecret(made), ...(await countPlaces(this.eventLog, secret)) };
    },
    'DELETE withholdings/:id': async ({ caller, id }) => {
      const { before } = await this.commands.execute(
        this.withheld,
        ALL_WITHHOLDINGS,
        caller.metadata,
        (inForce) => lift(inForce, id),
      );
      return withoutSecret(before.find((one) => one.id === id) as HeldWithholding);
    },
  };
}

/** Counts the events and files that hold a secret or a piece of it. A streamed message is one. */
async function countPlaces(log: EventLog, secret: string): Promise<Matches> {
  const through = await log.head();
  const deadline = AbortSignal.timeout(MAX_COUNTING_MS);
  const mask = new Mask([secret]);
  const events = new EventMask(mask);
  const places = new Set<string>();
  let complete = true;
  const passOver = (error: unknown): false => {
    if (!(error instanceof UnreadableEvent)) throw error;
    return (complete = false);
  };
  for await (const batch of log.follow(BEFORE_FIRST_EVENT, deadline)) {
    for (const event of batch) {
      const { stream, revision, type, data, position, unreadable } = event;
      if (unreadable !== undefined) complete = false;
      const isFound = stream.startsWith(BLOB_PREFIX)
        ? revision === 0 && (await holdsSecret(log, mask, stream).catch(passOver))
        : type !== 'secret-withheld' && events.dataOf(event) !== data;
      if (isFound) places.add(`${stream} ${(data as { message?: string }).message ?? revision}`);
      if (position >= through) return { places: places.size, complete };
      if (deadline.aborted) break;
    }
    // The embedded log answers without ever leaving the event loop to others.
    await nextTurn();
  }
  return { places: places.size, complete: false };
}
