import type { Grant } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { useSession } from '../session/use-session.js';

export function lapses({ expiresAt }: Grant): boolean {
  return !expiresAt.startsWith('9999');
}

/** Why this person cannot share, rename or archive. A grant that lapses is never the creator's. */
export function useWhyNotManage(): string | null {
  const { grant } = useSession().state;
  const { isAdmin } = useMe();
  return !isAdmin && grant && lapses(grant) ? 'Only its creator or an admin can do that.' : null;
}
