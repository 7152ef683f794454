import { sha256 } from '../../../libs/contracts/digest.js';
import { DecklogError } from '../../../libs/contracts/index.js';
import type { Scene } from './scene.js';

const commit = (name: string) => sha256(name).slice(0, 40);

/** A failed check, a pull request that is outrun and then merged, a worktree that is kept, a cancellation, and a discard. */
export async function landings(scene: Scene): Promise<void> {
  const { admin, host } = scene;
  const { id } = await scene.conversation('A landing', 'worktree');
  const pullRequest = { url: 'https://forge.example/app/pulls/1', number: 1, state: 'open' };
  const exits = [1, 0, 0];
  const deliveries = [
    { outcome: 'outrun' },
    { outcome: 'proposed', pullRequest: { ...pullRequest, commit: commit('made') } },
  ];
  Object.assign(host, {
    prepareLanding: async ({ text }) => ({
      ...{ outcome: 'ready', base: 'main', onto: commit('onto'), work: commit('work') },
      ...{ commit: commit('made'), object: text, brings: [commit('work')] },
    }),
    checkLanding: async () => [{ command: 'make', exit: exits.shift(), output: 'Made.' }],
    deliverLanding: async () => deliveries.shift(),
    readPullRequest: async () => ({
      ...pullRequest,
      state: 'merged',
      mergeCommit: commit('merge'),
    }),
    dropWorktree: async ({ work }) => {
      if (work)
        throw new DecklogError('refused', 'The worktree is kept, since its files have changed again.');
    },
  });
  for (const choice of [{ message: 'Land it' }, { pullRequest: true }]) {
    await admin.landings.begin(id, choice);
    await admin.landings.settled(id);
  }
  await admin.landings.settled(id);
  await scene.holds('worktree-kept');
  const { prepareLanding } = host as unknown as { prepareLanding(order: object): Promise<unknown> };
  let answer;
  const cancelled = new Promise((resolve) => (answer = resolve));
  Object.assign(host, { prepareLanding: (order) => cancelled.then(() => prepareLanding(order)) });
  await admin.landings.begin(id);
  answer(await admin.landings.cancel(id));
  await admin.landings.discard(id);
  await admin.landings.settled(id);
}
