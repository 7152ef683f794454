import { Type, type Static } from '@sinclair/typebox';
import { closed, integer, label, nullable, oneOf } from './chat/primitives.js';
import { DecklogError } from './errors.js';
import { THINKING_LEVELS, type Seat, type ThinkingLevel } from './resources.js';

const Thinking = oneOf(...THINKING_LEVELS);

/** What is left out stays as it is, which at first is as the seat has it. */
export const ModelChoice = closed(
  { model: Type.Optional(label(200)), thinking: Type.Optional(Thinking) },
  { title: 'ModelChoice' },
);
export type ModelChoice = Static<typeof ModelChoice>;

/** How many tokens the model's context holds, and how many it can. */
export const ContextUse = closed({ tokens: integer(0), window: integer(1) });
export type ContextUse = Static<typeof ContextUse>;

export const ConversationModel = closed({
  model: Type.String(),
  thinking: nullable(Thinking),
  models: Type.Array(Type.String(), { description: 'Those that the controller may switch among.' }),
  thinkingLevels: Type.Array(Thinking),
  context: nullable(ContextUse),
});
export type ConversationModel = Static<typeof ConversationModel>;

export type ModelOffer = Pick<Seat, 'id' | 'model' | 'models' | 'thinkingLevels'> & {
  equipment: { thinking?: ThinkingLevel | null };
};

/** A choice holds for as long as the seat permits it. A host of version 0.1 permits none. */
export function modelInForce(seat: ModelOffer, choice: ModelChoice = {}): Omit<ConversationModel, 'context'> {
  const { models = [seat.model], thinkingLevels = [] } = seat;
  return {
    model: models.find((name) => name === choice.model) ?? seat.model,
    thinking: thinkingLevels.find((level) => level === choice.thinking) ?? seat.equipment.thinking ?? null,
    models,
    thinkingLevels,
  };
}

/** Gives the choice with its model's whole name, of which any part will do that no other has. */
export function requirePermitted(seat: ModelOffer, { model: named, thinking }: ModelChoice): ModelChoice {
  const { models, thinkingLevels } = modelInForce(seat);
  const refuse = (what: string, permitted: string[], key: string): never => {
    const remedy = `Choose from ${permitted.join(', ')}, or add it to the seat's ${key} in decklog.yaml.`;
    throw new DecklogError('refused', `The seat ${seat.id} does not permit the ${what}.`, remedy);
  };
  if (thinking && !thinkingLevels.includes(thinking))
    refuse(`thinking level ${thinking}`, thinkingLevels, 'thinkingLevels');
  if (named === undefined) return thinking ? { thinking } : {};
  const [model, ...others] = models.includes(named) ? [named] : models.filter((name) => name.includes(named));
  if (others.length > 0)
    throw new DecklogError('refused', `${named} could be ${[model, ...others].join(' or ')}.`, 'Name one.');
  return { model: model ?? refuse(`model ${named}`, models, 'models'), ...(thinking && { thinking }) };
}
