import type { Isolation, SeatOffer, WorkspaceOffer } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import { timeAfter, type Conversation } from '../conversation.js';
import { revisionOf, type RunPolicy } from '../policy/policy-events.js';
import { policyOfNewRun } from '../policy/policy.js';
import type { Reservation } from './run-events.js';

export const START_TIMEOUT_MS = 60_000;

/** Where a run is to start. */
export interface Placement {
  host: string;
  incarnation: string;
  seat: SeatOffer;
  workspace: WorkspaceOffer;
}

interface Lineage {
  snapshotDigest: string;
  request: string | null;
  /** The native session to go on with, or null to start a new one. */
  resumes: string | null;
  isolation: Isolation | undefined;
  earlierPolicy?: RunPolicy;
}

export function reservation(
  { incarnation, seat, workspace }: Placement,
  { id }: CommandContext,
  { snapshotDigest, request, resumes, isolation, earlierPolicy }: Lineage,
): Reservation {
  const { harness, model, equipment, engineDigest, configDigest, idleStopSeconds } = seat;
  const policy = policyOfNewRun(seat, isolation, earlierPolicy);
  return {
    binding: {
      id: `${id}.binding`,
      execution: `${id}.execution`,
      cohortRef: `${id}.cohort`,
      nativeSession: resumes ?? id,
      harness,
      engineDigest,
      configDigest,
      policyRevision: revisionOf(policy),
      sourceRootRef: workspace.sourceRootRef,
      snapshotDigest,
    },
    seat: { model, equipment },
    run: {
      incarnation,
      resume: resumes !== null,
      request,
      worktreeSeconds: workspace.worktreeSeconds,
      idleStopSeconds,
      policy,
    },
  };
}

export function startAllowanceMs({ isolation, run }: Conversation): number {
  return START_TIMEOUT_MS + (isolation === 'worktree' ? run.worktreeSeconds * 1000 : 0);
}

export function startDeadline(conversation: Conversation): string {
  return timeAfter(conversation.binding.createdAt, startAllowanceMs(conversation));
}
