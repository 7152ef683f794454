import { randomBytes } from 'node:crypto';
import { ID_PATTERN } from '../contracts/index.js';

/** Random, so that ids never repeat in a conversation although no run knows those of the runs before it. */
export function mintId(kind: string): string {
  return `${kind}-${randomBytes(12).toString('hex')}`;
}

/** A model can call a tool by any name at all. An approval's intent keeps the name as it was. */
export function toolId(name: string): string {
  const id = name.replaceAll(/[^\w.:-]/g, '_').slice(0, 100);
  return ID_PATTERN.test(id) ? id : `tool${id}`;
}

export function isUuid(text: string): boolean {
  return /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text);
}
