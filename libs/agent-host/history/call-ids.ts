import { sha256 } from '../../contracts/digest.js';
import { ID_PATTERN } from '../../contracts/index.js';
import type { RowIndex } from './row-index.js';

/** The same for each reading of a file, since a result may come in a later import than its call. */
export function fittingId(native: string): string {
  return native.length <= 100 && ID_PATTERN.test(native) ? native : `id-${sha256(native).slice(0, 24)}`;
}

/** Some providers give every call the same id. Each repeat gets one of its own, and results take them in turn. */
export class CallIds {
  private readonly unanswered = new Map<string, { id: string; place: number }[]>();
  private repeats = 0;

  constructor(private readonly index: RowIndex) {}

  forCall(native: string, place: number): string {
    const fitting = fittingId(native);
    const id = this.index.claimCall(fitting) ? fitting : `${fitting}.${(this.repeats += 1)}`;
    // A call of an earlier message that was never answered must not take this one's result.
    const siblings = this.unanswered.get(native)?.filter((call) => call.place === place) ?? [];
    this.unanswered.set(native, [...siblings, { id, place }]);
    return id;
  }

  forResult(native: string): string {
    const calls = this.unanswered.get(native);
    const call = calls?.shift();
    if (!calls?.length) this.unanswered.delete(native);
    return call?.id ?? fittingId(native);
  }
}
