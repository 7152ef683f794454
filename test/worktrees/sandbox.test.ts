import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { commit, Site } from './site.js';

const site = new Site();
const FORGE = 'https://forge.example/app';
const REFUSED =
  /Read-only file system|resource busy|No such file|nonexistent|could not (write|lock)|unable to/i;

/** Git shows what it prints. */
const PROGRAM = 'echo ran >&2; false';
const HOOK = (folder) =>
  `mkdir -p ${folder}; printf '#!/bin/sh\\n${PROGRAM}' > ${folder}/pre-commit; chmod +x ${folder}/pre-commit`;
const NESTED = (name) => `git init -q ${name}; git -C ${name} commit -q --allow-empty -m Inner`;

async function expectRefused(inside, commands: string[]) {
  for (const command of commands)
    expect([command, await inside.sh(command).catch(({ message }) => message)]).toEqual([
      command,
      expect.stringMatching(REFUSED),
    ]);
}

const CHANGES_OF_SETTINGS = (gitDir) => [
  'git config core.fsmonitor evil',
  HOOK(`${gitDir}/hooks`),
  `echo ../evil > ${gitDir}/commondir`,
  `rm ${gitDir}/config`,
  `mv ${gitDir}/hooks ${gitDir}/old`,
  `mv ${gitDir} ${gitDir}.old`,
];

describe('from a worktree, an agent', () => {
  it('commits, rebases and reads history, and the sandbox leaves nothing in its folder', async () => {
    const app = site.repository({ 'web/a': 'one\n', '.vscode/settings.json': '{}' });
    app.sh('git remote add origin https://forge.example/app; git update-ref refs/remotes/origin/main HEAD');
    const agent = await site.agent(app, 'worktree', join(app.path, 'web'));
    const inside = await site.admit(agent);
    app.commit({ news: '', '.vscode/settings.json': '{ }' });
    await agent.turn('true');
    await inside.sh(`echo two >> web/a; git add -A; git commit -qm Mine; git rebase -q main; git gc -q
      git switch -qc try origin/main; git switch -q -; git blame web/a; git fsck`);
    expect(await inside.disarm()).toBeNull();
    await agent.turn('true');
    expect(app.git('log', '--format=%s', agent.branch)).toBe('Mine\nWork\nWork\n');
    expect([await agent.listed(), agent.sh('ls -A')]).toEqual([
      ['modified web/a'],
      '.git\n.vscode\nnews\nweb\n',
    ]);
    await inside.leave();
    app.git('merge', '-q', agent.branch);
    await agent.remove();
  });

  it("moves no other branch, changes no hook or setting, and cannot damage the workspace's objects", async () => {
    const app = site.repository({ a: 'one\n' });
    const [agent, other] = [await site.agent(app), await site.agent(app)];
    const state = () => app.sh('git for-each-ref refs/heads/main; git fsck; cat .git/config; ls .git/hooks');
    const [inside, before] = [await site.admit(agent), state()];
    const lent = '$(cat .git/objects/info/alternates)';
    await inside.sh(`${commit('b')}; git branch -f main`);
    await expectRefused(inside, [
      ...CHANGES_OF_SETTINGS('.git'),
      'echo >> .git/workspace.config',
      `for object in ${lent}/??/*; do chmod u+w $object; done`,
      `rm -r ${lent}`,
      `git rev-parse HEAD > ${app.path}/.git/refs/heads/main`,
      `cat ${app.path}/.git/config`,
      `cat ${other.folder}/a`,
    ]);
    await agent.turn('true');
    await agent.resume();
    await expectRefused(inside, ['echo >> .git/workspace.config']);
    expect(state()).toBe(before);
  });

  it("cannot lead the host's git to write in the workspace by a link", async () => {
    const app = site.repository({ a: '' });
    const agent = await site.agent(app);
    const inside = await site.admit(agent);
    await inside.sh(`rm -r .git/refs/tags; ln -s ${app.path}/.git/refs/heads .git/refs/tags`);
    app.sh('git tag release');
    await agent.turn('true');
    expect(app.git('branch', '--list', 'release')).toBe('');
  });

  it('checks out a submodule', async () => {
    const [app, library] = [site.repository({ a: '' }), site.repository({ x: 'x\n' })];
    app.sh(`git -c url.${library.path}.insteadOf=${FORGE} submodule -q add ${FORGE} sub; git commit -qm Sub
      git submodule -q deinit sub`);
    const agent = await site.agent(app);
    agent.sh(`git clone -q --bare ${library.path} .git/mirror`);
    const inside = await site.admit(agent);
    const mirror = `-c url.${agent.folder}/.git/mirror.insteadOf=${FORGE}`;
    expect(await inside.sh(`git ${mirror} submodule -q update --init; cat sub/x`)).toBe('x\n');
    expect(await inside.leave()).toBeNull();
  });
});

describe('in a shared folder, an agent', () => {
  it.each([
    ['the top of a repository', 'echo $PWD'],
    ['a subfolder', 'echo $PWD/web'],
    ['a linked worktree', 'git worktree add -q $PWD.linked; echo $PWD.linked'],
  ])('commits in %s, and changes no hook or setting', async (_, make) => {
    const app = site.repository({ 'web/a': '', top: '' });
    app.sh('git worktree add -q $PWD.other');
    const agent = await site.agent(app, 'shared', app.sh(make).trim());
    await agent.turn('true');
    const inside = await site.admit(agent);
    expect(
      await inside.sh(`${commit('b')}; git pack-refs --all; git status -s; ls ${app.path}/.git/decklog`),
    ).toBe('');
    await expectRefused(inside, [
      ...CHANGES_OF_SETTINGS(`${app.path}/.git`),
      `echo ${site.home} > ${app.path}/.git/objects/info/alternates`,
      `echo evil | tee ${app.path}/.git/worktrees/*.other/commondir`,
      'cd $(git rev-parse --show-toplevel); mv .git moved',
    ]);
    expect(await inside.leave()).toBeNull();
    await agent.turn('true');
    expect([agent.sh('git log -1 --format=%s; git status -s'), await agent.listed()]).toEqual([
      'b\n',
      [expect.stringMatching(/^added (web\/)?b$/)],
    ]);
  });

  it("leaves git's view of a bare repository, and of a submodule, as it was", async () => {
    const app = site.repository({ a: '' });
    app.sh(`git clone -q --bare . $PWD.git; git -C $PWD.git worktree add -q $PWD.linked main
      git submodule -q add $PWD.git sub`);
    for (const folder of [`${app.path}.linked`, `${app.path}/sub`])
      await (await site.admit(await site.agent(app, 'shared', folder))).leave();
    const ask =
      'git --git-dir=$PWD.git rev-parse --is-bare-repository; git --git-dir=.git/modules/sub rev-parse --show-toplevel';
    expect(app.sh(ask)).toBe(`true\n${app.path}/sub\n`);
  });

  it("changes no hook or setting that lies among the project's files, nor those of repositories in it", async () => {
    const library = site.repository({ a: '' });
    const app = site.repository({ '.husky/pre-commit': '', 'scripts/hook': '', 'team.config': '' });
    app.sh(`git config core.hooksPath .husky/_; ln -s ../../scripts/hook .git/hooks/pre-push; git config include.path ../team.config
      git submodule -q add ${library.path} sub; git init -q vendor/tool`);
    const inside = await site.admit(await site.agent(app, 'shared'));
    const files = [
      '.husky/pre-commit',
      '.husky/new',
      'scripts/hook',
      'team.config',
      'sub/.git',
      '.git/modules/sub/config',
      'vendor/tool/.git/config',
    ];
    await expectRefused(inside, [...files.map((file) => `echo >> ${file}`), HOOK('.git/modules/sub/hooks')]);
    await inside.sh(`cd sub; ${commit('b')}`);
  });

  it("loses a setting that it slips in after a person has saved the repository's, and no earlier one", async () => {
    const app = site.repository({ a: '' });
    app.git('config', 'alias.mine', '!echo mine');
    const inside = await site.admit(await site.agent(app, 'shared'));
    app.git('config', 'branch.main.vscode-merge-base', 'origin/main');
    expect(await inside.disarm()).toBeNull();
    await inside.sh(`git config core.fsmonitor '${PROGRAM}'`);
    expect(await inside.disarm()).toContain('written to .git/config.');
    expect(app.sh('git status -s 2>&1; git mine; git config branch.main.vscode-merge-base')).toBe(
      'mine\norigin/main\n',
    );
    expect(app.sh('cat .git/config.disarmed-*')).toContain('fsmonitor');
  });

  it('lets no other agent into a repository that it names in a .git of its own', async () => {
    const [app, victim] = [site.repository(), site.repository({ secret: '' })];
    app.sh('rm -r .git');
    const agent = await site.agent(app, 'shared');
    const first = await site.admit(agent);
    await first.sh(`echo gitdir: ${victim.path}/.git > .git`);
    await expectRefused(await site.admit(agent), [`cat ${victim.path}/.git/HEAD`]);
    expect(await first.leave()).toContain('written to .git.');
    expect(existsSync(join(app.path, '.git'))).toBe(false);
  });
});

describe.each(['worktree', 'shared'])('what an agent plants (%s)', (isolation) => {
  const monitor = (config) => `git config -f ${config} core.fsmonitor '${PROGRAM}'`;
  const PLANTS = {
    'a submodule with a file monitor': [
      `${NESTED('a')}; git add a; ${monitor('a/.git/config')}`,
      'git status',
    ],
    'a hook in a folder that cannot be listed': [
      `${NESTED('b/c')}; ${HOOK('b/c/.git/hooks')}; chmod 311 b`,
      'git -C b/c commit --allow-empty -m x',
    ],
    'a bare repository': [`git init -q --bare d; git -C d config alias.st '!${PROGRAM}'`, 'git -C d st'],
    'a common folder': [
      `${NESTED('e')}; cp -r e/.git e/x; rm e/x/HEAD; ${monitor('e/x/config')}; echo ../x > e/.git/commondir`,
      'git -C e status',
    ],
    'a .git file that leads out': [
      `${NESTED('~/f')}; ${monitor('~/f/.git/config')}; mkdir f; echo gitdir: $(ls -d ${site.root}/data/home-*/f/.git) > f/.git`,
      'git -C f status',
    ],
    'a link for settings': [
      `${NESTED('g')}; mv g/.git/config g/c; ln -s ../c g/.git/config; ${monitor('g/c')}`,
      'git -C g status',
    ],
    'a name that is not UTF-8': [
      `n=$(printf 'h\\377'); ${NESTED('$n')}; ${monitor('$n/.git/config')}`,
      'git -C h? status',
    ],
    'a zero byte in a name': [
      `${NESTED('j')}; printf '[core "fsmonitor\\000"]\\nurl = "${PROGRAM}"' >> j/.git/config`,
      'git -C j status',
    ],
    'a step of a rebase': [
      `${NESTED('i')}; cd i; GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi --root -x '${PROGRAM}'`,
      'cp -r i $(mktemp -d -p ~)/i; git -C "$(ls -dt ~/tmp.*/i | head -1)" rebase --continue',
    ],
  };

  it("runs in a person's git until the turn is over, and then no longer", async () => {
    const agent = await site.agent(site.repository({ file: '' }), isolation);
    const inside = await site.admit(agent);
    for (const [plant] of Object.values(PLANTS)) await inside.sh(plant);
    const running = () =>
      Object.keys(PLANTS).filter((name) => /^ran$/m.test(agent.sh(`{ ${PLANTS[name][1]}; } 2>&1 || :`)));
    expect(running()).toEqual(Object.keys(PLANTS));
    expect(await inside.disarm()).toContain('a/.git/config');
    expect(running()).toEqual([]);
    expect(await inside.disarm()).toBeNull();
    await inside.sh('rm -rf ~/f');
  });

  it("is not run by the host's git in the middle of a turn", async () => {
    const agent = await site.agent(site.repository({ file: '' }), isolation);
    const inside = await site.admit(agent);
    await inside.sh(`for n in tracked untracked; do git init -q $n; (cd $n; ${commit('a', 'one')}; echo two > a
      git config filter.own.clean 'touch ${agent.folder}/ran; cat'; echo '* filter=own' > .git/info/attributes); done; git add tracked`);
    await agent.turn('true');
    if (isolation === 'worktree') await agent.unsaved();
    expect(existsSync(join(agent.folder, 'ran'))).toBe(false);
    agent.sh('git status');
    expect(existsSync(join(agent.folder, 'ran'))).toBe(true);
  });

  it('leaves its ordinary clones and worktrees alone', async () => {
    const inside = await site.admit(await site.agent(site.repository({ file: '' }), isolation));
    await inside.sh('git clone -q . copy; git worktree add -q second; git init -q --bare remote.git');
    expect(await inside.leave()).toBeNull();
  });
});
