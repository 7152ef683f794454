import { MAX_PROOF_ITEMS, type CohortEvidence } from '../../contracts/index.js';
import { endCgroup } from './cgroup.js';
import type { CohortNote, CohortNotes } from './cohort-notes.js';
import { fateOf, type ProcessSpace } from './process-space.js';
import { endProcessTree } from './process-tree.js';

export async function endCohort(
  notes: CohortNotes,
  cohortRef: string,
  space: ProcessSpace,
): Promise<CohortEvidence> {
  const { note, evidence: earlier } = (await notes.read(cohortRef)) ?? {};
  if (earlier?.membershipComplete) return earlier;

  // A full disk must not keep a stop from killing. It only costs the answer to a repeat.
  const save = (evidence?: CohortEvidence): Promise<void> =>
    notes.write(cohortRef, { note, evidence }).catch(() => undefined);
  const evidence: CohortEvidence = note
    ? await endNoted(note, space, save)
    : { basis: 'never-spawned', membershipComplete: true, members: [] };
  await save(evidence);
  return evidence;
}

async function endNoted(
  note: CohortNote,
  space: ProcessSpace,
  save: () => Promise<void>,
): Promise<CohortEvidence> {
  switch (fateOf(note.space, space)) {
    case 'current': {
      const complete = await (note.cgroup ? endCgroup(note.cgroup, note, save) : endProcessTree(note, save));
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

function endedByKernel(note: CohortNote, basis: CohortEvidence['basis']): CohortEvidence {
  for (const member of note.members) member.terminatedAt ??= new Date().toISOString();
  return { ...evidenceOf(note, basis, true), membershipComplete: true };
}

function evidenceOf(
  { members, space }: CohortNote,
  basis: CohortEvidence['basis'],
  complete: boolean,
): CohortEvidence {
  return {
    basis,
    membershipComplete: complete && members.length <= MAX_PROOF_ITEMS,
    members: members.slice(0, MAX_PROOF_ITEMS).map((member) => ({ ...member, boot: space.boot })),
  };
}
