import { ReplaySubject } from 'rxjs';
import type { EventLog } from '../../event-log/index.js';
import { StreamProjection, type ReadModelDatabase } from '../../event-sourcing/index.js';
import { Mask } from '../withholding/mask.js';
import {
  ALL_WITHHOLDINGS,
  withholdingStreams,
  type HeldWithholding,
  type WithholdingEvent,
} from '../withholding/withholdings.js';

/** The secrets that are withheld now. Other read models keep the text as it was stored, and are masked when read. */
export class WithheldSecrets {
  readonly projection: StreamProjection<HeldWithholding[], WithholdingEvent, undefined>;
  inForce: HeldWithholding[] = [];
  mask = new Mask([]);
  /** How often the list has changed, from the first time that it has. */
  readonly versions = new ReplaySubject<number>(1);

  constructor(log: EventLog, database: ReadModelDatabase) {
    this.projection = new StreamProjection(log, database, withholdingStreams, { write: () => undefined });
    this.projection.changes.subscribe(() => this.load());
    this.load();
  }

  private load(): void {
    // Should the stream be stopped, what it had withheld stays so.
    const folded = this.projection.lastReadable(ALL_WITHHOLDINGS);
    if (!folded) return;
    this.inForce = folded.state;
    this.mask = new Mask(folded.state.map(({ secret }) => secret));
    this.versions.next(folded.head.revision + 1);
  }
}
