import { createContext, use } from 'react';
import type { Actor } from '../../../libs/client/index.js';

export const Me = createContext<Actor>({ id: '', role: 'guest' });

export function useMe(): Actor & { isAdmin: boolean; isMember: boolean; isAuditor: boolean } {
  const me = use(Me);
  return {
    ...me,
    isAuditor: me.role === 'auditor',
    isAdmin: me.role === 'admin',
    isMember: me.role === 'admin' || me.role === 'member',
  };
}
