import type { NumberedObservation } from '../contracts/index.js';
import type { Metadata } from '../event-sourcing/index.js';

/** What the hosts need to know of the agents that run on them. The conversations provide it. */
export abstract class Agents {
  /** Those that are not stopped. */
  abstract countOn(host: string): number;
  abstract isOn(host: string, conversation: string): boolean;
  abstract inTurnOn(host: string): string[];
  /** The ids of the runs that the log says a host should have. */
  abstract runsOn(host: string): string[];
  /** Puts a notice in the transcript of each. */
  abstract tell(host: string, text: string, metadata: Metadata): Promise<void>;
  /** A host speaks only for its own agents. */
  abstract isFor(host: string, observation: NumberedObservation): boolean;
  abstract observe(host: string, observation: NumberedObservation): Promise<void>;
  /** Whether something that is on its way to the host refers to the blob. */
  abstract needsBlob(hold: { id: string; incarnation: string }, blob: string): boolean;
  /** Does what is due for a host's agents now, and not when their timers fire. */
  abstract settle(host: string): Promise<void>;
  abstract stopAllOn(host: string, cause: 'server-stopping' | 'host-stopping'): Promise<void>;
}
