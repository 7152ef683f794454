// `search-engine.ts` is imported by path: only the search thread runs it.
export type { Found, Search, SearchFiles } from './search-engine.js';
export { searchSchema, TaskTexts } from './sources/task-texts.js';
