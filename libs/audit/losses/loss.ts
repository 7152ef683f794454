import type { Decider } from '../../event-sourcing/index.js';

/** The id of the one stream that holds every loss. */
export const ALL_LOSSES = 'list';

/** The last time that an operator accepted a log which had been put back from an older copy. */
export interface Loss {
  acceptedAt: string;
  /** Clients are given positions with this added. The lost ones, which the log will use again, all lie below it. */
  positionBase: number;
}

export interface LossEvent {
  type: 'loss-accepted';
  positionBase: number;
  /** How many streams, and how many entries of the audit log, are known to have lost something. */
  streams: number;
  auditEntries: number;
}

export const lossStreams: Decider<Loss | null, LossEvent> = {
  category: 'loss',
  types: { 'loss-accepted': true },
  initial: null,
  evolve: (_, { positionBase }, acceptedAt) => ({ acceptedAt, positionBase }),
};
