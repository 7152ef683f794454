import { createContext, use, useState } from 'react';
import { kept } from './own-storage.js';

/** The fields that were changed, by name. `version` is new with each change. */
export type KeptFields = Partial<Record<string, string>>;

/** The key under which the surrounding form is kept until it is submitted or discarded. */
export const KeptForm = createContext<string | undefined>(undefined);

export function keptFields(key: string | undefined): KeptFields {
  return (key === undefined ? null : (kept(key) as KeptFields | null)) ?? {};
}

/** What was entered in this field when its form was last left. */
export function useKept(name = ''): string | undefined {
  const key = use(KeptForm);
  return useState(() => keptFields(key)[name])[0];
}
