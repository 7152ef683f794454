import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { DecklogError, type CohortEvidence, type Seat } from '../../contracts/index.js';
import { Locks } from '../locks.js';
import { CohortNotes } from './cohort-notes.js';
import { endCohort } from './end-cohort.js';
import { launchCohort, type LaunchSite } from './launch-cohort.js';
import type { Account } from './other-user.js';
import { probeConfinement, type ConfinementWishes, type ProbeResult } from './probe-confinement.js';
import { currentProcessSpace, fateOf } from './process-space.js';
import { isRunning } from './process-table.js';
import type { Launched, LaunchSpec, Supervisor } from './supervisor.js';

const KEEP_EVIDENCE_MS = 30 * 24 * 60 * 60 * 1000;

export interface SupervisorOptions extends ConfinementWishes {
  /** Where cohorts are noted. It is hidden from them too. */
  stateDir: string;
  /** Folders that launched programs must not see. */
  hidden: string[];
}

/** Also ends the cohorts that a dead host left behind, and keeps their evidence for `end`. */
export async function openSupervisor(options: SupervisorOptions): Promise<Supervisor> {
  const site = await openLaunchSite(options);
  await Promise.allSettled((await site.notes.list()).map((cohortRef) => tidy(site, cohortRef)));
  return new NotingSupervisor(site, await probeConfinement(site, options));
}

export async function openLaunchSite({ stateDir, hidden }: SupervisorOptions): Promise<LaunchSite> {
  const folder = resolve(stateDir);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return { notes: new CohortNotes(folder), space: currentProcessSpace(), hidden: [...hidden, folder] };
}

async function tidy({ notes, space }: LaunchSite, cohortRef: string): Promise<void> {
  const { note, evidence } = (await notes.read(cohortRef)) ?? {};
  const fate = note && fateOf(note.space, space);
  // A missing note reads as "nothing is alive", so one is removed only when that is true.
  if (evidence?.membershipComplete || fate === 'rebooted') {
    if ((await notes.ageMs(cohortRef)) > KEEP_EVIDENCE_MS) await notes.remove(cohortRef);
  } else if (note && !evidence && fate === 'current' && !isRunning(note.launcher)) {
    await endCohort(notes, cohortRef, space);
  }
}

class NotingSupervisor implements Supervisor {
  readonly containment: Seat['containment'];
  readonly isolation: Seat['isolation'];
  readonly account: Account | null;
  /** Steps on one cohort run one after another, so an end never sees half a launch. */
  private readonly steps = new Locks();

  constructor(
    private readonly site: LaunchSite,
    private readonly probed: ProbeResult,
  ) {
    this.containment = probed.confinement.containment;
    this.isolation = probed.isolation;
    this.account = probed.confinement.account;
  }

  launch(spec: LaunchSpec): Promise<Launched> {
    return this.steps.run(spec.cohortRef, async () => {
      if (await this.site.notes.read(spec.cohortRef)) {
        throw new DecklogError('conflict', `The cohort ${spec.cohortRef} was already launched or ended`);
      }
      return launchCohort(this.site, this.probed.confinement, spec).catch((cause: unknown) => {
        throw new DecklogError(
          'unavailable',
          `The program could not be started: ${(cause as Error).message}`,
          'Run decklog doctor on the host.',
          { cause },
        );
      });
    });
  }

  end(cohortRef: string): Promise<CohortEvidence> {
    return this.steps.run(cohortRef, () => endCohort(this.site.notes, cohortRef, this.site.space));
  }

  forget(cohortRef: string): Promise<void> {
    return this.site.notes.remove(cohortRef);
  }
}
