import { randomUUID } from 'node:crypto';
import { Routes, type Caller, type Handlers } from '../../api/index.js';
import { Withholding } from '../../contracts/index.js';
import { EventLog } from '../../event-log/index.js';
import { CommandBus } from '../../event-sourcing/index.js';
import {
  ALL_WITHHOLDINGS,
  lift,
  tidySecret,
  WithheldSecrets,
  withhold,
  withoutSecret,
  type HeldWithholding,
  type WithholdingEvent,
} from '../../withholding/index.js';
import { countPlaces } from '../streams/count-places.js';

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
      const wanted = { id: randomUUID(), secret, reason, by: caller.id };
      const made = await this.change(
        caller,
        (inForce) => withhold(inForce, wanted),
        (one) => one.secret === secret,
      );
      const head = await this.eventLog.head();
      return {
        ...made,
        ...(await countPlaces(this.eventLog, secret, head, AbortSignal.timeout(MAX_COUNTING_MS))),
      };
    },
    'DELETE withholdings/:id': ({ caller, id }) =>
      this.change(
        caller,
        (inForce) => lift(inForce, id),
        (one) => one.id === id,
      ),
  };

  /** Answers once this server masks by the new list. */
  private async change(
    { metadata }: Caller,
    decide: (inForce: HeldWithholding[]) => WithholdingEvent[],
    isSubject: (withholding: HeldWithholding) => boolean,
  ): Promise<Withholding> {
    const { before, after } = await this.commands.execute(this.withheld, ALL_WITHHOLDINGS, metadata, decide);
    return withoutSecret([...after, ...before].find(isSubject) as HeldWithholding);
  }
}
