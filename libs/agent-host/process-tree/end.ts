import { MAX_PROOF_ITEMS, type CohortEvidence } from '../../contracts/index.js';
import { endCgroup } from './cgroup.js';
import type { TreeNote, TreeNotes } from './notes.js';
import { removeShortPaths } from './own-folders.js';
import { fateOf, type ProcessSpace } from './notes.js';
import {
  isRunning,
  isSame,
  listProcesses,
  signal,
  withDescendants,
  type ProcessId,
} from './process-table.js';
import { FREEZE_PATIENCE_MS, KILL_PATIENCE_MS, repeatUntil, RollCall } from './roll-call.js';

export async function endTree(
  notes: TreeNotes,
  cohortRef: string,
  space: ProcessSpace,
): Promise<CohortEvidence> {
  const { note, evidence: earlier } = (await notes.read(cohortRef)) ?? {};
  if (earlier?.membershipComplete) return earlier;
  if (note && isAnotherHosts(note, space)) return evidenceOf(note, note.containment, false);

  const save = (evidence?: CohortEvidence): Promise<void> =>
    notes.writeOrRemember(cohortRef, { note, evidence });
  const evidence: CohortEvidence = note
    ? await endNoted(note, space, save)
    : { basis: 'never-spawned', membershipComplete: true, members: [] };
  await save(evidence);
  await removeShortPaths(note?.shortPaths);
  return evidence;
}

/** One host at a time holds a data folder. So if another that noted the process tree still runs, this folder is a copy. */
function isAnotherHosts({ launcher, space: noted }: TreeNote, space: ProcessSpace): boolean {
  return fateOf(noted, space) === 'current' && launcher.pid !== process.pid && isRunning(launcher);
}

async function endNoted(
  note: TreeNote,
  space: ProcessSpace,
  save: () => Promise<void>,
): Promise<CohortEvidence> {
  switch (fateOf(note.space, space)) {
    case 'current': {
      const complete = await (note.cgroup ? endCgroup(note.cgroup, note, save) : endDescendants(note, save));
      return evidenceOf(note, note.containment, complete);
    }
    case 'rebooted':
      return endedByKernel(note, 'rebooted');
    case 'emptied':
      return endedByKernel(note, 'pid-namespace');
    case 'out-of-sight':
      return evidenceOf(note, note.containment, false);
  }
}

function endedByKernel(note: TreeNote, basis: CohortEvidence['basis']): CohortEvidence {
  for (const member of note.members) member.terminatedAt ??= new Date().toISOString();
  return { ...evidenceOf(note, basis, true), membershipComplete: true };
}

function evidenceOf(
  { members, space }: TreeNote,
  basis: CohortEvidence['basis'],
  complete: boolean,
): CohortEvidence {
  return {
    basis,
    membershipComplete: complete && members.length <= MAX_PROOF_ITEMS,
    members: members.slice(0, MAX_PROOF_ITEMS).map((member) => ({ ...member, boot: space.boot })),
  };
}

/**
 * Ends everything below a process tree's anchor, then the anchor, and says whether nothing can have been missed.
 *
 * A scan of the process table is not atomic, so one that forks and exits in a loop could slip past each
 * scan. The anchor is therefore stopped first: it then reaps nothing, every live member has an ancestor
 * (or is one) that stays the anchor's child for a whole scan, and a scan that starts with all known
 * members dead and finds no new one shows that there is none.
 */
export async function endDescendants(note: TreeNote, save: () => Promise<void>): Promise<boolean> {
  const { anchor } = note;
  const roll = new RollCall(note.members);
  const discover = (): ProcessId[] => {
    const fresh = roll.add(findMembers(note));
    for (const member of fresh) signal(member, 'SIGSTOP');
    return fresh;
  };

  for (const member of [anchor, ...roll.survivors()]) signal(member, 'SIGSTOP');
  await repeatUntil(FREEZE_PATIENCE_MS, () => discover().length === 0);
  await save();

  const emptied = await repeatUntil(KILL_PATIENCE_MS, () => {
    const survivors = roll.survivors().filter((member) => !isSame(anchor, member));
    for (const member of survivors) signal(member, 'SIGKILL');
    return discover().length === 0 && survivors.length === 0;
  });

  if (note.containment === 'subreaper') {
    // It is left in place for another attempt.
    if (!emptied) return false;
    note.emptied ||= isRunning(anchor);
    await save();
    // Let go, it reaps the dead and exits. Killed, it would leave them to an init that may reap nothing.
    signal(anchor, 'SIGCONT');
    await repeatUntil(FREEZE_PATIENCE_MS, () => !isRunning(anchor));
  }
  signal(anchor, 'SIGKILL');
  const allGone = await repeatUntil(KILL_PATIENCE_MS, () => roll.survivors().length === 0);
  // The init of a PID namespace does not finish dying until the kernel has ended all the others.
  return allGone && (note.emptied || note.containment === 'pid-namespace');
}

function findMembers({ members, anchor, containment }: TreeNote): ProcessId[] {
  const table = listProcesses();
  // With nobody to adopt orphans, the anchor's process group is the only other trace of them.
  const byGroup = containment === 'none' && isRunning(anchor);
  const grouped = byGroup ? table.filter(({ group }) => group === anchor.pid) : [];
  return withDescendants([...members.filter(({ terminatedAt }) => !terminatedAt), ...grouped], table);
}
