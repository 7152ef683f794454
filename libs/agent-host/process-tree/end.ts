import { MAX_PROOF_ITEMS, type CohortEvidence } from '../../contracts/index.js';
import { endCgroup } from './cgroup.js';
import type { TreeNote, TreeNotes } from './notes.js';
import { fateOf, type ProcessSpace } from './process-space.js';
import { isRunning } from './process-table.js';
import { endDescendants } from './descendants.js';
import { removeShortPaths } from './own-folders.js';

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
