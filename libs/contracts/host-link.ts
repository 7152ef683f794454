import type { Static } from '@sinclair/typebox';
import type { AttachmentSchema, EffectSchema, RunAddressSchema } from './link/effects.js';
import type { HolderCalls, InventorySchema } from './link/host-calls.js';
import type * as observed from './link/observations.js';

/**
 * All that a server knows of a host, whether that is built in or on another machine. Everything that
 * crosses this link is plain data, and none of it is a path or a credential. The schemas are in link/.
 */
export interface Host extends HolderCalls {
  /** The same for the life of the host's data folder. */
  readonly id: string;
  /** The instance id, new at each start. A run does not outlive the instance that started it. */
  readonly incarnation: string;
  connect(server: HostServer): void;
  /** Ends every process that the host started, and resolves once its last observation is acknowledged. */
  close(): Promise<void>;
}

export interface HostServer {
  /**
   * Resolves once the observation is in the log. Several may be in flight: the server stores those of
   * one run in the order of the calls, and waits out an outage of the log itself.
   */
  observe(observation: NumberedObservation): Promise<void>;
  readAttachment(attachment: Attachment): AsyncIterable<Uint8Array>;
}

export type Inventory = Static<typeof InventorySchema>;
export type SeatOffer = Inventory['seats'][number];
export type WorkspaceOffer = Inventory['workspaces'][number];
export type DefaultGrant = NonNullable<WorkspaceOffer['grants']>[number];
export type CheckoutRef = Parameters<Host['inspectWorktree']>[0];
export type ChangesOrder = Parameters<Host['readChanges']>[0];
export type ChangesAnswer = Awaited<ReturnType<Host['readChanges']>>;
export type UndoOrder = Parameters<Host['undoTurns']>[0];
export type ForkStart = NonNullable<StartEffect['fork']>;
export type CheckOrder = Parameters<Host['runCheck']>[0];
export type CheckOutcome = Awaited<ReturnType<Host['runCheck']>>;

export type { Delivery, DeliveryOrder, LandingOrder, Preparation } from './link/landing-calls.js';

export type Attachment = Static<typeof AttachmentSchema>;
export type RunAddress = Static<typeof RunAddressSchema>;
export type Effect = Static<typeof EffectSchema>;
export type StartEffect = Extract<Effect, { type: 'start' }>;
export type EffectBody<Each = Effect> = Each extends Effect ? Omit<Each, 'id' | keyof RunAddress> : never;

export type NumberedObservation = Static<typeof observed.NumberedObservationSchema>;
export type Observation = NumberedObservation['observation'];
export type ObservationOf<Type extends Observation['type']> = Extract<Observation, { type: Type }>;
export type TurnObservation = Static<(typeof observed.TURN)[number]>;
export type UnpromptedObservation = Static<(typeof observed.UNPROMPTED)[number]>;
export type CheckoutObservation = Static<(typeof observed.CHECKOUT)[number]>;
export type MessageObservation = Static<(typeof observed.MESSAGE)[number]>;
export type GateObservation = Static<(typeof observed.GATE)[number]>;
export type StopObservation = Static<(typeof observed.STOP)[number]>;
export type ToolOutcome = ObservationOf<'tool-ended'>['outcome'];
export type PolicyVerdicts = ObservationOf<'decision-requested'>['verdicts'];
export type PolicyVerdict = NonNullable<PolicyVerdicts['ask']>;
export type CohortEvidence = Omit<ObservationOf<'cohort-ended'>, 'type' | 'stop'>;
