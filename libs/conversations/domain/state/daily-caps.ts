import { CapChanges } from '../../../contracts/index.js';
import type { Decider } from '../../../event-sourcing/index.js';

/** What may be spent in a day, in dollars. */
export interface Caps {
  installation: number | null;
  /** For whoever is not among `people`. */
  eachPerson: number | null;
  people: { person: string; limitUsd: number | null }[];
}

export type CapEvent = { type: 'caps-changed' } & CapChanges;

export const CAPS_STREAM = 'daily';

export const capStreams: Decider<Caps, CapEvent> = {
  category: 'cap',
  types: { 'caps-changed': true },
  initial: { installation: null, eachPerson: null, people: [] },
  evolve(caps, { installation = caps.installation, eachPerson = caps.eachPerson, people = [] }) {
    const latest = new Map([...caps.people, ...people].map((cap) => [cap.person, cap]));
    return {
      installation,
      eachPerson,
      people: [...latest.values()].filter(({ limitUsd }) => limitUsd !== null),
    };
  },
};

export function capOf({ people, eachPerson }: Caps, id: string): number | null {
  return people.find(({ person }) => person === id)?.limitUsd ?? eachPerson;
}

export function capsInWords({ installation, eachPerson, people = [] }: CapChanges): string {
  return [
    { person: 'the installation', limitUsd: installation },
    { person: 'each person', limitUsd: eachPerson },
    ...people,
  ]
    .flatMap(({ person, limitUsd }) =>
      limitUsd === undefined ? [] : `${limitUsd === null ? 'no cap' : `$${limitUsd} a day`} for ${person}`,
    )
    .join(', ');
}
