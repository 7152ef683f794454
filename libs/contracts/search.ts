import { Type, type Static } from '@sinclair/typebox';
import { closed, nullable, oneOf } from './chat/primitives.js';

export const SEARCH_KINDS = ['conversation', 'execution', 'task'] as const;
export type SearchKind = (typeof SEARCH_KINDS)[number];

export const SearchHit = closed({
  source: oneOf(...SEARCH_KINDS),
  id: Type.String({ description: 'Of the conversation, execution or task.' }),
  title: Type.String(),
  sequence: Type.Integer({
    minimum: 0,
    description: "The event that holds the text. For a task, the attempt's number, or 0 for its prompt.",
  }),
  message: nullable(Type.String({ description: 'In a conversation, the message that holds the text.' })),
  branch: nullable(Type.String()),
  label: Type.String({ description: 'What the text is, such as assistant, stderr or result.' }),
  at: Type.String(),
  snippet: Type.Array(closed({ text: Type.String(), isMatch: Type.Boolean() })),
  link: Type.String({ description: 'The path of the place in the cockpit.' }),
});
export type SearchHit = Static<typeof SearchHit>;

export const SearchPage = closed({
  items: Type.Array(SearchHit),
  nextCursor: nullable(Type.String()),
  indexing: Type.Boolean({ description: 'True while the index is behind, so that hits may be missing.' }),
});
export type SearchPage = Static<typeof SearchPage>;

export interface SearchOptions {
  source?: SearchKind;
  /** The id of the one conversation, execution or task to look in. */
  in?: string;
  cursor?: string | null;
  limit?: number;
}
