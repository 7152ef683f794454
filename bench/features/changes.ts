// What people do with an agent's work.
import assert from 'node:assert/strict';
import { say } from '../../test/support/scripted-model.js';
import { MAIN } from '../../test/terminal/command-line.js';
import { timed } from '../support/figures.js';
import type { Feature, Press, Scene } from './feature.js';
import type { Site } from './site.js';
import { changed, idle, STATUS, stop, stopNewest, WORKTREE } from './steps.js';

const newChange = ({ agentWithChange }: Site) => agentWithChange();
const commentOn = ({ client }: Site, id: string, text: string) =>
  client.review.comment(id, { path: 'src/0.ts', line: 1, side: 'new', quote: '', text });
/** A button of the changes' screen, whose dialog has one of the same name. */
const confirmed =
  (button: string, shows: string) =>
  ({ id }: Scene): Press => ({
    path: `/conversations/${id}/changes`,
    first: (visitor) => visitor.press(`${button}…`),
    button,
    shows,
  });

async function landed({ client, id }: Scene, choice = {}): Promise<void> {
  await client.landings.begin(id, choice);
  const { landing } = await client.landings.settled(id);
  assert(landing?.commit && !landing.failure, JSON.stringify(landing));
}

export const WITH_CHANGES: Record<string, Feature> = {
  'Get the diff': {
    given: changed,
    command: ({ id }) => ['diff', id],
    http: ({ client, id }) => client.checkouts.changes(id),
    mcp: ({ id }, call) => call('read_diff', { id }),
    cockpit: ({ id }) => [`/conversations/${id}/changes`, 'src/0.ts'],
    plain: () => 'git diff',
  },
  'Comment on a line': {
    given: changed,
    command: ({ id }) => ['review', 'comment', id, 'src/0.ts:1', 'Why?'],
    http: (scene) => commentOn(scene, scene.id, 'Why?'),
  },
  'Tick a file off': {
    given: changed,
    command: ({ id }) => ['review', 'viewed', id, 'src/0.ts'],
    after: ({ node, id }) => node([MAIN, 'review', 'viewed', id, 'src/0.ts', '--clear']),
    plain: () => 'git diff src/0.ts',
  },
  'Send the comments, and get an answer': {
    given: (site) =>
      commentOn(site, site.changed, site.model.prompt(say('Mended.'))).then(() => site.changed),
    command: ({ id }) => ['review', 'send', id],
    http: async (scene) => {
      const { client, id } = scene;
      await client.review.send(
        id,
        (await client.review.get(id)).comments.map((comment) => comment.id),
      );
      await idle(scene);
    },
    plain: () => `${STATUS} && ${STATUS}`,
  },
  'Undo a turn': {
    given: changed,
    command: ({ id }) => ['undo', id],
    http: ({ client, id }) => client.checkouts.undo(id),
    after: ({ client, id }) => client.checkouts.undo(id),
    plain: () => 'git add -A && git write-tree && git reset -q --hard',
  },
  Fork: {
    given: changed,
    command: ({ id }) => ['fork', id],
    http: ({ client, id }) => client.checkouts.fork(id),
    after: stopNewest,
    plain: () => `${WORKTREE} "$(git stash create)"`,
    startsAgent: true,
  },
  'List worktrees': {
    command: () => ['worktree', 'list'],
    http: ({ client }) => client.checkouts.listWorktrees(),
    plain: ({ server }) =>
      `for each in ${server.data}-worktrees/*/????????; do git -C $each status --porcelain; done`,
  },
  'Discard a worktree': {
    given: ({ newAgent }) => newAgent(),
    command: ({ id }) => ['discard', id, '--yes'],
    http: ({ client, id }) => client.landings.discard(id).then(() => client.landings.settled(id)),
    plain: () => 'git worktree remove --force .',
  },
  // Before any landing, while Gitea's main is that of the repository and of its twin.
  'Open a pull request': {
    needs: ({ outside }) => !outside.forge && 'Gitea, which `npm test` fetches',
    given: newChange,
    command: ({ id }) => ['land', id, '--pr'],
    http: (scene) => landed(scene, { pullRequest: true }),
    after: stop,
    plain: ({ outside: { forge }, id }) =>
      `git commit -qam Work && git fetch -q ${forge!.cloneUrl} main && git push -q ${forge!.cloneUrl} HEAD:refs/heads/${id}`,
    bare: ({ outside, id }) => timed(() => outside.forge!.propose(id)),
  },
  Land: {
    given: newChange,
    command: ({ id }) => ['land', id],
    http: (scene) => landed(scene),
    plain: ({ twin }) =>
      `git commit -qam Work && git -C ${twin} merge -q $(git rev-parse HEAD) && git worktree remove .`,
    press: confirmed('Land', 'Landed on main'),
  },
  "Prove a commit's origin": {
    given: ({ repository }) => repository.git('rev-parse', 'HEAD').trim(),
    command: ({ id }) => ['audit', 'commit', id],
    http: ({ client, id }) => client.audit.proveCommit(id),
    cockpit: ({ id }) => [`/audit/commits/${id}`, 'Verified'],
  },
};
