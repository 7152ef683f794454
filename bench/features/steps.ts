// What several features do before, or after, the part that is timed.
import { randomUUID } from 'node:crypto';
import type { Visitor } from '../../test/cockpit/visitor.js';
import type { Scene } from './feature.js';
import type { Site } from './site.js';

export const PLACE = { seat: 'claude-code', workspace: 'main' };
export const STATUS = 'git status';
export const WORKTREE = 'git worktree add -q --detach "$PWD-new"';
export const PARSE = `node -e "for (const line of fs.readFileSync(0, 'utf8').trim().split('\\n')) JSON.parse(line)"`;
export const FAR_FUTURE = '2999-01-01T00:00:00Z';
export const wait = 120;

export const long = ({ long }: Site) => long.id;
export const changed = ({ changed }: Site) => changed;
export const newName = () => `person-${randomUUID().slice(0, 8)}`;
export const idle = ({ client, id }: Scene) => client.getTurn(id, { wait });
export const stop = ({ client, id }: Scene) =>
  client.request('POST conversations/:id/stop', { params: { id }, body: {} });
export const stopNewest = async (scene: Scene) =>
  stop({ ...scene, id: (await scene.client.listConversations({ limit: 1 })).items[0]!.conversation });

export async function controlled({ client }: Pick<Site, 'client'>, id: string): Promise<string> {
  const session = await client.attach(id);
  await session.takeOver().finally(() => session.close());
  return id;
}

/** Begins a press on a conversation's screen, in a tab that has been given control. */
export function inControl({ id, client }: Scene, then?: (visitor: Visitor) => Promise<unknown>) {
  return {
    path: `/conversations/${id}`,
    async first(visitor: Visitor) {
      await controlled({ client }, id);
      await visitor.press('Continue here');
      await visitor.button('Continue here').waitFor({ state: 'detached' });
      await then?.(visitor);
    },
  };
}
