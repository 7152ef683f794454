import { del, delMany, get, keys, set } from 'idb-keyval';
import { notifyFailure } from './toasts.js';

// What this browser keeps for the person who is signed in, and for nobody else: above all, what they have typed or
// attached and the server does not have yet. All their tabs share it.

const ROOT = 'decklog.own/';
/** Null while nobody is signed in, when nothing is kept. */
let folder: string | null = null;

/** Deletes what is kept for anyone else. Null deletes all. */
export async function keepOnlyFor(actor: string | null): Promise<void> {
  const own = actor === null ? null : `${ROOT}${actor}/`;
  const isAnothers = (key: string): boolean => key.startsWith(ROOT) && (own === null || !key.startsWith(own));
  folder = own;
  if (own === null) sessionStorage.clear();
  for (const key of Object.keys(localStorage).filter(isAnothers)) localStorage.removeItem(key);
  await delMany((await keys<string>()).filter(isAnothers)).catch(complain);
}

export function keep(key: string, value: unknown): void {
  try {
    if (folder !== null) localStorage.setItem(folder + key, JSON.stringify(value));
  } catch {
    complain();
  }
}

export function kept(key: string): unknown {
  return JSON.parse(localStorage.getItem(`${folder}${key}`) ?? 'null');
}

export function forget(key: string): void {
  localStorage.removeItem(`${folder}${key}`);
}

/** The rest of each key that begins so, sorted. */
export function keptUnder(start: string): string[] {
  const whole = `${folder}${start}`;
  const found = Object.keys(localStorage).filter((key) => key.startsWith(whole));
  return found.map((key) => key.slice(whole.length)).sort();
}

export function keepFile(key: string, file: File): void {
  if (folder !== null) set(folder + key, file).catch(complain);
}

export function keptFile(key: string): Promise<File | undefined> {
  return get<File>(`${folder}${key}`);
}

export function forgetFile(key: string): void {
  del(`${folder}${key}`).catch(complain);
}

/** Later ones sort later. `crypto.randomUUID` is missing from pages that are served over plain HTTP. */
export function newKey(): string {
  return [Date.now(), ...crypto.getRandomValues(new Uint32Array(2))].join('-');
}

function complain(): void {
  notifyFailure(
    new Error('This browser’s storage is full or shut, so a reload would lose what is not saved yet.'),
  );
}
