import { mkdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { DecklogError, type CohortEvidence, type Seat } from '../../contracts/index.js';
import { Locks } from '../locks.js';
import { accountHome } from '../sandbox/toolchains.js';
import { endTree } from './end.js';
import { launchTree, type Launched, type LaunchSite, type LaunchSpec } from './launch.js';
import { currentProcessSpace, fateOf, TreeNotes } from './notes.js';
import type { Account } from './own-folders.js';
import { probeConfinement, sandboxRemedy, type ConfinementWishes, type ProbeResult } from './probe.js';
import { isRunning } from './process-table.js';

const KEEP_EVIDENCE_MS = 30 * 24 * 60 * 60 * 1000;

export interface SupervisorOptions extends ConfinementWishes {
  /** Where process trees are noted. It is hidden from them too. */
  stateDir: string;
  /** Folders that launched programs must not see. */
  hidden: string[];
  /** More that the sandbox hides, even inside a folder that a program is given. */
  private?: string[];
  /** The sandbox hides each from the programs of the others. */
  workspaces?: string[];
  /** Decklog's own, which may lie in a workspace. */
  settings?: string[];
}

/** Also ends the process trees that a dead host left behind, and keeps their evidence for `end`. */
export async function openSupervisor(options: SupervisorOptions): Promise<Supervisor> {
  const site = await openLaunchSite(options);
  await Promise.allSettled((await site.notes.list()).map((cohortRef) => tidy(site, cohortRef)));
  return new Supervisor(site, await probeConfinement(site, options));
}

export async function openLaunchSite(options: SupervisorOptions): Promise<LaunchSite> {
  const { env, workspaces = [], settings = [] } = options;
  const folder = resolve(options.stateDir);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const hidden = [...options.hidden, folder].map((path) => resolve(path));
  const files = {
    env,
    home: accountHome(env),
    hidden: [...hidden, ...(options.private ?? [])],
    workspaces,
    settings,
  };
  return { notes: new TreeNotes(folder), space: currentProcessSpace(), hidden, files };
}

async function tidy({ notes, space }: LaunchSite, cohortRef: string): Promise<void> {
  const { note, evidence } = (await notes.read(cohortRef)) ?? {};
  const fate = note && fateOf(note.space, space);
  // A missing note reads as "nothing is alive", so one is removed only when that is true.
  if (evidence?.membershipComplete || fate === 'rebooted') {
    if ((await notes.ageMs(cohortRef)) > KEEP_EVIDENCE_MS) await notes.remove(cohortRef);
  } else if (note && !evidence && fate === 'current' && !isRunning(note.launcher)) {
    await endTree(notes, cohortRef, space);
  }
}

/** Starts programs so that all their descendants can later be found, ended, and shown to be gone. */
export class Supervisor {
  readonly containment: Seat['containment'];
  readonly isolation: Seat['isolation'];
  /** Set when programs run under another account than the host's. */
  readonly account: Account | null;
  /** Steps on one process tree run one after another, so an end never sees half a launch. */
  private readonly steps = new Locks();
  private readonly sandboxes = new Map<string, Launched['sandbox']>();

  constructor(
    private readonly site: LaunchSite,
    private readonly probed: ProbeResult,
  ) {
    this.containment = probed.confinement.containment;
    this.isolation = probed.isolation;
    this.account = probed.confinement.account;
  }

  /** Throws, with the remedy, if an agent could read Decklog's data here and the operator has not accepted that. */
  requireIsolation(): void {
    const { isolation, sandboxProblem } = this.probed;
    if (isolation !== 'unisolated' || sandboxProblem === null) return;
    // The problem itself may name a path, so it is left to `decklog doctor --local`.
    const problem = "This host has no sandbox, and cannot hide Decklog's data from an agent.";
    const remedy = `${sandboxRemedy(sandboxProblem)} To accept the risk, write "sandbox: off" in decklog.yaml.`;
    throw new DecklogError('unavailable', problem, remedy);
  }

  /** The process tree is noted on disk before anything runs, so that a later supervisor can end it. */
  launch(spec: LaunchSpec): Promise<Launched> {
    return this.steps.run(spec.cohortRef, async () => {
      if (await this.site.notes.read(spec.cohortRef)) {
        throw new DecklogError(
          'conflict',
          `The process tree ${spec.cohortRef} was already launched or ended`,
        );
      }
      const launched = await launchTree(this.site, this.probed.confinement, spec).catch((cause: unknown) => {
        throw new DecklogError(
          'unavailable',
          `The program could not be started: ${(cause as Error).message}`,
          'Run decklog doctor on the host.',
          { cause },
        );
      });
      this.sandboxes.set(spec.cohortRef, launched.sandbox);
      return launched;
    });
  }

  /** Ends a process tree of this or an earlier supervisor. Safe to repeat: it reports what is known by then. */
  end(cohortRef: string): Promise<CohortEvidence> {
    return this.steps.run(cohortRef, () =>
      endTree(this.site.notes, cohortRef, this.site.space).finally(() => {
        this.sandboxes.get(cohortRef)?.close();
        this.sandboxes.delete(cohortRef);
      }),
    );
  }

  /** Drops the evidence of an ended process tree that nobody will ask about. */
  forget(cohortRef: string): Promise<void> {
    return this.site.notes.remove(cohortRef);
  }
}
