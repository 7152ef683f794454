import { ContentBlock, ID_PATTERN, MAX_PART_CODE_UNITS, Usage } from '../../libs/contracts/index.js';
import type { NumberedObservation } from '../../libs/contracts/index.js';
import { requireValid } from '../../libs/contracts/validation.js';
import { DUMMY_KEY } from '../support/harnesses.js';

const ID_FIELDS = ['message', 'call', 'name', 'tool', 'nativeEntry', 'nativeRequest'];

/** What a server relies on in every observation, whatever the test was about. */
export function linkViolations(observed: NumberedObservation[]): string[] {
  const violations: string[] = [];
  const numbers = new Map<string, number>();
  const open = new Map<string, string>();
  const closed = new Set<string>();
  for (const { execution, incarnation, number, observation } of observed) {
    const rule = (holds: boolean, name: string) =>
      holds || violations.push(`${name}: ${JSON.stringify(observation).slice(0, 300)}`);
    rule(number === (numbers.get(incarnation + execution) ?? 0) + 1, 'numbers rise by one');
    numbers.set(incarnation + execution, number);
    rule(!JSON.stringify(observation).includes(DUMMY_KEY), 'the key is masked');
    for (const [field, value] of Object.entries(observation)) {
      if (ID_FIELDS.includes(field)) rule(ID_PATTERN.test(value), `${field} is an id`);
      if (field === 'text') rule(value.length <= MAX_PART_CODE_UNITS, 'text is split');
      if (field === 'problem') rule(!/(^|[\s'"])\/\w/.test(value), 'a problem names no path');
      if (field === 'usage') requireValid(Usage, value, 'usage');
      if (field === 'content') for (const block of value) requireValid(ContentBlock, block, 'block');
    }
    if ('message' in observation) {
      const { type, message } = observation;
      rule(!closed.has(message), 'a closed message is left alone');
      if (type === 'message-started' || type === 'tool-started')
        rule(!open.has(message), 'a message starts once');
      else if (type !== 'message-ended') rule(open.has(message), 'a message starts before it streams');
      open.set(message, execution);
      if (type === 'message-ended' && observation.lastPart) closed.add(message);
    } else if (
      ['model-retrying', 'turn-settled', 'harness-lost', 'cohort-ended'].includes(observation.type)
    ) {
      for (const [message, owner] of open) if (owner === execution) closed.add(message);
    }
  }
  return violations;
}
