import { MAX_PART_CODE_UNITS, type NumberedObservation } from '../../../contracts/index.js';
import type { CommandContext } from '../../../event-sourcing/index.js';
import type { Conversation } from '../conversation.js';
import type { ConversationEvent } from '../events.js';
import { observe } from './observations.js';

type Waiting = { numbered: NumberedObservation };

/** Groups neighbouring pieces of one block of text. Each group costs one event, so a server that is behind catches up. */
export function groupText<Item extends Waiting>(line: Item[]): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  let length = 0;
  for (const item of line) {
    const group = groups.at(-1);
    length += textOf(item.numbered).length;
    if (group && length <= MAX_PART_CODE_UNITS && isOfSameBlock(group[0].numbered, item.numbered)) {
      group.push(item);
    } else {
      groups.push([item]);
      length = textOf(item.numbered).length;
    }
  }
  return groups;
}

/** A host that repeats itself may be grouped otherwise than before, so what is stored already is left out first. */
export function observeGroup(
  conversation: Conversation,
  group: [Waiting, ...Waiting[]],
  context: CommandContext,
): ConversationEvent[] {
  const [{ numbered: first }] = group;
  if (first.observation.type !== 'text-streamed') return observe(conversation, first, context);
  let [number, text] = [conversation.run.observed, ''];
  for (const { numbered } of group)
    if (numbered.number > number) [number, text] = [numbered.number, text + textOf(numbered)];
  return observe(conversation, { ...first, number, observation: { ...first.observation, text } }, context);
}

function textOf({ observation }: NumberedObservation): string {
  return observation.type === 'text-streamed' ? observation.text : '';
}

function isOfSameBlock(one: NumberedObservation, other: NumberedObservation): boolean {
  return (
    one.execution === other.execution &&
    one.incarnation === other.incarnation &&
    one.observation.type === 'text-streamed' &&
    other.observation.type === 'text-streamed' &&
    one.observation.message === other.observation.message &&
    one.observation.block === other.observation.block
  );
}
