// Apart from the schemas, so that the command and the cockpit can use these without loading TypeBox.

import { parsedJson } from './json-values.js';

/** The answer that ends plan mode. Any other keeps the agent planning. */
export const ACCEPT_PLAN = 'Accept the plan';
export const KEEP_PLANNING = 'Keep planning';

/** CHAT-01's messages have no field for it, so a subagent's are named `CALL:MESSAGE`, after the call that started it. */
export function parentCallOf(message: string): string | null {
  return /^(call-\w+):/.exec(message)?.[1] ?? null;
}

export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
}

/** The list that a call of the to-do tool sets, if it is one. */
export function todosIn(tool: string, argumentsText: string): Todo[] | undefined {
  const { todos } = (tool === 'TodoWrite' && (parsedJson(argumentsText) as { todos?: unknown } | null)) || {};
  const isTodo = (item: Partial<Todo> | null): item is Todo => typeof item?.content === 'string';
  return Array.isArray(todos) && todos.every(isTodo) ? todos : undefined;
}
