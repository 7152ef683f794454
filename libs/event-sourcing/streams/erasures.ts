import { Certificate, ERASED, Erasure, type ErasurePart } from '../../contracts/index.js';
import type { Remains } from '../../contracts/link/host-calls.js';
import { UsageTotal } from '../../contracts/usage-report.js';
import { EventLog, passOverUnreadable, UnreadableEvent, type EventPlace } from '../../event-log/index.js';
import { catchUp, initialOf, type Decider } from './decider.js';

/** The id of the one stream that holds every erasure, so that a replay can learn of them all before it begins. */
export const ALL_ERASURES = 'list';

export interface HeldPart extends Pick<ErasurePart, 'id' | 'type' | 'state'> {
  /** For a host. */
  remains?: Remains;
}

export interface HeldErasure extends Pick<Erasure, 'id' | 'type' | 'by' | 'at' | 'reason' | 'certificate'> {
  /** With the blobs. None of them can be read or written again. */
  streams: string[];
  parts: HeldPart[];
}

/** What one person spent on one model in a quarter of an hour. The totals keep it in the place of the events. */
export interface KeptSpending extends UsageTotal {
  /** When that quarter began. */
  at: string;
  source: 'conversation' | 'task';
  id: string;
  actor: string;
  model: string;
}

/** The streams are closed first, so that the certificate measures what can no longer change. Nothing is deleted before it. */
export type ErasureEvent = { erasure: string } & (
  | ({ type: 'erasure-ordered'; kind: Erasure['type'] } & Pick<HeldErasure, 'by' | 'reason' | 'streams'>)
  | { type: 'streams-closed'; streams: string[] }
  | { type: 'erasure-certified'; certificate: Certificate; spending: KeptSpending[]; parts: HeldPart[] }
  | { type: 'part-erased' | 'part-written-off'; part: string }
);

export const erasureStreams: Decider<HeldErasure[], ErasureEvent> = {
  category: 'erasure',
  types: {
    'erasure-ordered': true,
    'streams-closed': true,
    'erasure-certified': true,
    'part-erased': true,
    'part-written-off': true,
  },
  initial: [],
  evolve(erasures, event, at) {
    if (event.type !== 'erasure-ordered')
      return erasures.map((one) => (one.id === event.erasure ? { ...one, ...changesBy(event, one) } : one));
    const { erasure: id, kind, by, reason, streams } = event;
    return [...erasures, { id, type: kind, by, at, reason, streams, certificate: null, parts: [] }];
  },
};

function changesBy(event: ErasureEvent, { streams, parts }: HeldErasure): Partial<HeldErasure> {
  if ('streams' in event) return { streams: [...new Set([...streams, ...event.streams])] };
  if ('certificate' in event) return { certificate: event.certificate, parts: event.parts };
  const state = event.type === 'part-erased' ? 'erased' : 'written-off';
  return { parts: parts.map((part) => (part.id === event.part ? { ...part, state } : part)) };
}

export function stateOfErasure({ certificate, parts }: HeldErasure): Erasure['state'] {
  return certificate && parts.every(({ state }) => state !== 'pending') ? 'erased' : 'pending';
}

/** From the log itself. If their stream is damaged, no erased stream is known to be one. */
export async function erasuresIn(log: EventLog): Promise<HeldErasure[]> {
  const folded = await catchUp(log, erasureStreams, ALL_ERASURES, initialOf(erasureStreams)).catch(
    passOverUnreadable,
  );
  return folded?.state ?? [];
}

/**
 * An erased stream is a stopped one. Until the certificate it stops after all that it has, which is still to be
 * measured. From then on it stops at its first event, so a replay gives read models that never had it.
 */
export class ErasedStream extends UnreadableEvent {
  override readonly code = 'not_found';
  override readonly suggestion = 'Its id cannot be used again.';

  constructor(place: EventPlace) {
    super(place, ERASED);
    this.message = `${place.stream} ${ERASED}.`;
  }

  static allOf({ streams, certificate }: HeldErasure): ErasedStream[] {
    const revision = certificate ? 0 : Number.MAX_SAFE_INTEGER;
    return streams.map((stream) => new ErasedStream({ stream, revision }));
  }
}
