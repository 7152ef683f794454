import { Type, type Static } from '@sinclair/typebox';
import { closed, label, list, nullable } from './chat/primitives.js';

/** As JSON. A question is stored in one event. */
export const MAX_QUESTION_CODE_UNITS = 100_000;
const MAX_ANSWER_CHARACTERS = 8000;

export const QuestionPart = closed({
  text: Type.String(),
  options: Type.Array(closed({ label: Type.String(), description: Type.String() })),
  multiple: Type.Boolean({ description: 'Whether several options may be chosen.' }),
  free: Type.Boolean({ description: 'Whether it takes words that are no option.' }),
});
export type QuestionPart = Static<typeof QuestionPart>;

/** What an agent asks at one time. */
export const Asked = closed({
  parts: Type.Array(QuestionPart),
  plan: nullable(Type.String({ description: 'In Markdown, if it asks to go on with a plan.' })),
});
export type Asked = Static<typeof Asked>;

/** For each part, the labels that were chosen, or the person's own words. None at all declines to answer. */
export const Answers = list(list(label(MAX_ANSWER_CHARACTERS), 10), 10);
export type Answers = Static<typeof Answers>;
