import type { Removal } from './resources.js';

/** A line for each thing that a removal does, for the command and the cockpit alike. */
export function removalInWords(removal: Removal): string[] {
  const { id, credentials, lockedOut } = removal;
  const others = credentials.filter(({ actor }) => actor !== id);
  const holders = [...new Set(others.map(({ actor }) => actor))].join(', ');
  return [
    `Their tokens, browsers and links that end: ${credentials.length - others.length}`,
    holders &&
      `Those that end because ${id} made them, or what they stem from: ${others.length}, of ${holders}`,
    credentials.some(({ current }) => current) && 'One of them is the one that you are using now.',
    lockedOut.length > 0 && `In need of a new link afterwards: ${lockedOut.join(', ')}`,
    `Agents that stop: ${removal.agents}`,
    `Tasks that are cancelled: ${removal.tasks}`,
    `Conversations that are handed over: ${removal.conversations}`,
    `Grants and always-allow rules that end: ${removal.grants + removal.rules}`,
  ].filter((line): line is string => Boolean(line));
}
