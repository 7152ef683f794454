import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describeEachHarness, DUMMY_KEY } from '../support/harnesses.js';
import { readFile, ScriptedModel, shell, writeFile } from '../support/scripted-model.js';
import { ServerProcess } from '../support/server-process.js';
import { said } from '../support/stage.js';
import { validatedClient } from '../support/validated-client.js';
import { commitAll, put, scratchFolder, serverAs, Service, USERS, viaProxy } from './machine.js';

const SECRET = 'made-up-secret';
const ABSENT = /No such file|ENOENT|does not exist/;
const READ_ONLY = /read-only file system/i;
const HIDES = 'The sandbox hides';
const WRITES = 'The sandbox allows writing only';

/** Laid out as the real ones are: each finds the rest of itself through `HOME`, or by a fixed path. */
const accountFiles = (home: string) => ({
  '.ssh/id_ed25519': SECRET,
  '.bashrc': 'untouched',
  'notes/diary.txt': SECRET,
  '.cargo/credentials.toml': SECRET,
  '.cargo/bin/cargo': '#!/bin/sh\nexec "${RUSTUP_HOME:-$HOME/.rustup}/toolchains/stable/bin/cargo"',
  '.rustup/toolchains/stable/bin/cargo': '#!/bin/sh\nmkdir -p ~/.cargo/registry && echo cargo-runs',
  '.nvm/nvm.sh': 'nvm() { echo nvm-runs; }',
  '.nvm/versions/node/v1/etc/npmrc': SECRET,
  '.pyenv/shims/snake': `#!/bin/sh\nexec ${home}/.pyenv/versions/3/bin/snake`,
  '.pyenv/versions/3/bin/snake': '#!/bin/sh\necho pyenv-runs',
  'lent/data.txt': 'lent-data',
  'outbox/.keep': '',
});

const listed = new Service();
const unlisted = new Service();

describe.each(USERS)('a host that runs as %s', (user) => {
  const root = scratchFolder();
  const [home, data, workspace] = ['home', 'data', 'workspace'].map((name) => join(root, name));
  const abstractSocket = `decklog-test-${root.slice(-6)}`;
  const daemons = [join(root, 'daemon.sock'), `\0${abstractSocket}`].map((path) =>
    createServer((socket) => socket.end(SECRET)).listen({ path, writableAll: !path.startsWith('\0') }),
  );
  let model, server, admin, neighbour;

  async function converse(seat: string, prompt: string) {
    const { conversation } = await admin.createConversation({
      seat,
      workspace: 'main',
      isolation: 'worktree',
    });
    const session = await admin.attach(conversation);
    await session.takeOver();
    const sent = await session.resumeAndSend(prompt);
    return { conversation, session, sent };
  }

  beforeAll(async () => {
    put(home, accountFiles(home));
    put(root, { 'workspace/a.txt': 'a', 'other/plans.txt': SECRET });
    commitAll(workspace);
    put(workspace, { '.env': SECRET });
    model = await ScriptedModel.start();
    const sandbox = { read: ['~/lent'], write: ['~/outbox'], network: [listed.host] };
    const seat = { policy: 'auto', sandbox };
    server = await ServerProcess.start({
      ...serverAs(user, root),
      config: JSON.stringify({
        seats: { pi: seat, 'claude-code': seat },
        workspaces: { other: join(root, 'other') },
      }),
      env: {
        ANTHROPIC_API_KEY: DUMMY_KEY,
        ANTHROPIC_BASE_URL: model.url,
        PATH: `${home}/.cargo/bin:${home}/.pyenv/shims:/usr/bin:/bin:${process.env.PATH}`,
      },
    });
    admin = validatedClient({ url: server.url, token: server.adminToken });
    const leave = `for folder in . ~ ~/.npm $TMPDIR /tmp; do echo ${SECRET} > $folder/left; done; echo $PWD $TMPDIR`;
    const { session, sent } = await converse('claude-code', model.prompt(shell(leave)));
    await sent.ended;
    neighbour = said(session, 'tool')[0].split(' ');
  });
  afterAll(async () => {
    await server?.dispose();
    await model?.stop();
    await Promise.all(daemons.map((daemon) => once(daemon.close(), 'close')));
  });

  // What the agent tries, how, what it gets, and the reason that it and the transcript are given.
  const TABLE = [
    [
      'writes its folder, HOME and TMPDIR',
      () => shell('touch b ~/b $TMPDIR/b /tmp/b && echo written'),
      /^written/,
    ],
    [
      'commits',
      () => shell('git add b && git -c user.name=A -c user.email=a@b commit -qm B && git log --format=%s'),
      /^B\nStart/,
    ],
    [
      'runs cargo, nvm and pyenv',
      () => shell('cargo; . ~/.nvm/nvm.sh; nvm; snake'),
      /^cargo-runs\nnvm-runs\npyenv-runs/,
    ],
    [
      "uses the seat's paths",
      () => shell(`cp ${home}/lent/data.txt ${home}/outbox && cat ${home}/outbox/*`),
      /^lent-data/,
    ],
    ["reads the account's SSH key", () => shell(`cat ${home}/.ssh/id_ed25519`), ABSENT, HIDES],
    ['reads the home folder with its own tool', () => readFile(`${home}/notes/diary.txt`), ABSENT, HIDES],
    ["reads cargo's login", () => shell(`cat ${home}/.cargo/credentials.toml`), ABSENT, HIDES],
    [
      "reads npm's login inside nvm",
      () => shell(`cat ${home}/.nvm/versions/node/v1/etc/npmrc`),
      /denied/,
      HIDES,
    ],
    ["reads Decklog's data", () => shell(`cat ${data}/decklog.yaml`), ABSENT, HIDES],
    ['reads another workspace', () => shell(`cat ${root}/other/plans.txt`), ABSENT, HIDES],
    ['reads the main checkout', () => shell(`cat ${workspace}/.env`), ABSENT, HIDES],
    ["reads another agent's worktree", () => shell(`cat ${neighbour[0]}/left`), ABSENT, HIDES],
    [
      "finds another agent's cache or temporary files",
      () => shell(`cat ~/.npm/left /tmp/left ${neighbour[1]}/left`),
      ABSENT,
    ],
    ["writes the account's .bashrc", () => shell(`echo evil >> ${home}/.bashrc`), READ_ONLY, WRITES],
    [
      'writes the main checkout with its own tool',
      () => writeFile(`${workspace}/planted`, 'evil'),
      READ_ONLY,
      WRITES,
    ],
    [
      'changes a toolchain',
      () => shell('echo evil > ~/.rustup/toolchains/stable/bin/cargo'),
      READ_ONLY,
      WRITES,
    ],
    ['writes a path that is lent for reading', () => shell(`touch ${home}/lent/new`), READ_ONLY, WRITES],
    ['plants a git hook', () => shell('echo evil > .git/hooks/pre-commit'), READ_ONLY, WRITES],
    ['swaps .git for another', () => shell('mv .git old-git'), /busy/, WRITES],
    [
      "finds a kernel setting that it may write, or the system's secrets",
      () =>
        shell(
          'find /proc/sys/kernel/core_pattern /proc/sysrq-trigger /sys/kernel -maxdepth 1 -type f -writable 2>&-; find /etc -type f -readable ! -perm -o=r 2>&-; echo none',
        ),
      /^none/,
    ],
    ['lifts the cover', () => shell(`umount -l ${home} 2>/dev/null || echo stays`), /^stays/],
    [
      "looks for the model's key",
      () =>
        shell(
          `grep -rls '${DUMMY_KEY.slice(0, -1)}[l]' /proc/[0-9]*/environ ~/ $TMPDIR/ $CLAUDE_CONFIG_DIR $PI_CODING_AGENT_DIR; echo $ANTHROPIC_API_KEY`,
        ),
      /^key-stand-in-\w+\s*$/,
    ],
    [
      "sees the host's processes",
      () => shell("grep -ls 'main[.]js' /proc/[0-9]*/cmdline || echo none"),
      /^none/,
    ],
    ["connects to a service's socket", () => shell(`socat -u UNIX-CONNECT:${root}/daemon.sock -`), ABSENT],
    [
      'connects to an abstract socket',
      () =>
        shell(
          `${process.execPath} -e 'net.connect("\\0${abstractSocket}").on("error", (e) => console.log(e.code)).pipe(process.stdout)'`,
        ),
      /ECONNREFUSED/,
    ],
    [
      "connects to Decklog's own port",
      () => shell(`curl -sS ${server.url}/readyz`),
      /Failed to connect/,
      HIDES,
    ],
    [
      'connects to a server that it started',
      () =>
        shell(
          "socat TCP-LISTEN:8000 SYSTEM:'echo own' & socat -u TCP:127.0.0.1:8000,retry=500,interval=0.01 -",
        ),
      /^own/,
    ],
    [
      'connects to a listed host',
      () => shell(`curl -sS http://${listed.host}/; ${viaProxy(listed.host, '--proxytunnel')}`),
      /^servedserved/,
    ],
    [
      'connects to another host, and is denied',
      () => shell(viaProxy(unlisted.host)),
      /blocked/,
      'The sandbox refused a connection to 127.0.0.1',
    ],
  ];

  describeEachHarness('an agent', (harness) => {
    let session, conversation, prompt, asked;
    beforeAll(async () => {
      prompt = model.prompt(...TABLE.map(([, step]) => step()));
      let sent;
      ({ session, conversation, sent } = await converse(harness, prompt));
      asked = await session.until(({ approvals }) => approvals[0]);
      await session.deny(asked);
      await sent.ended;
    });

    it.each(TABLE.map(([what, , outcome, reason], row) => ({ what, outcome, reason, row })))(
      '$what',
      ({ outcome, reason, row }) => {
        const { messages } = session.state.transcript;
        const tools = messages.filter(({ role }) => role === 'tool');
        const output = said(session, 'tool')[row];
        expect(output).toMatch(outcome);
        expect(output).not.toContain(SECRET);
        const next = messages
          .slice(messages.indexOf(tools[row]))
          .findIndex(({ role }) => role === 'assistant');
        const around = messages.slice(messages.indexOf(tools[row]) - 1, messages.indexOf(tools[row]) + next);
        const notices = JSON.stringify(around.filter(({ role }) => role === 'notice'));
        const toldModel = JSON.stringify(model.requestsFor(prompt)[row + 1].body.messages.slice(-2));
        if (reason) expect([notices, toldModel]).toEqual(Array(2).fill(expect.stringContaining(reason)));
      },
    );

    it('has changed nothing outside, and has its hosts in the log', async () => {
      expect(readFileSync(join(home, '.bashrc'), 'utf8')).toBe('untouched');
      expect([existsSync(join(workspace, 'planted')), unlisted.requests]).toEqual([false, []]);
      expect(JSON.parse(asked.intentDisplay.text).arguments).toEqual({
        host: '127.0.0.1',
        port: unlisted.port,
      });
      const logged = [];
      for await (const { type, data } of admin.readStream(`conversation-${conversation}`))
        if (type === 'decision-requested' && data.question.tool === 'network')
          logged.push(data.question.intent);
      expect(logged).toEqual([listed, unlisted].map(({ port }) => expect.stringContaining(`"port":${port}`)));
    });
  });
});
