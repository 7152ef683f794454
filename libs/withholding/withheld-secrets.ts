import { filter, map, startWith, type Observable } from 'rxjs';
import { Projection, States, type ProjectedStep } from '../event-sourcing/index.js';
import { Mask } from './domain/mask.js';
import {
  ALL_WITHHOLDINGS,
  withholdingStreams,
  type HeldWithholding,
  type WithholdingEvent,
} from './domain/withholdings.js';

/** The secrets that are withheld now. Other projections keep the text as it was stored, and are masked when read. */
@Projection({ name: 'withheld-secrets', version: 1 })
export class WithheldSecrets extends States<HeldWithholding[], WithholdingEvent> {
  readonly decider = withholdingStreams;
  private madeMask?: Mask;

  /** Should the stream be stopped, what it had withheld stays so. */
  get inForce(): HeldWithholding[] {
    return this.lastReadable(ALL_WITHHOLDINGS)?.state ?? [];
  }

  get mask(): Mask {
    return (this.madeMask ??= new Mask(this.inForce.map(({ secret }) => secret)));
  }

  /** How often the list has changed, from the first time that it has. */
  versions(): Observable<number> {
    return this.changes.pipe(
      startWith(this.lastReadable(ALL_WITHHOLDINGS)),
      filter((folded) => folded !== undefined),
      map(({ head }) => head.revision + 1),
    );
  }

  protected override remember(step: ProjectedStep<HeldWithholding[], WithholdingEvent>): void {
    super.remember(step);
    this.madeMask = undefined;
  }
}
