import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { chown } from 'node:fs/promises';
import { join } from 'node:path';
import { bridgeScript, bubblewrapOptions, FILE_CAPABILITIES, type Bubble } from './bubblewrap.js';
import { planFiles, ruleFor, type FileAccess, type FileRule, type FileSite } from './file-rules.js';
import { chooseProxyPort, Proxy, type NetworkAccess } from './proxy.js';
import { filesOfProgram } from './toolchains.js';

export interface Limits {
  memoryMb?: number;
  /** Threads count too. */
  processes?: number;
}

/** All that a sandboxed program can reach. */
export interface SandboxSpec extends FileAccess, Limits {
  /** Without it there is no network at all. */
  network?: NetworkAccess;
}

/** How this launch is made. */
export interface SandboxSetting extends Pick<Bubble, 'shortPaths'> {
  cwd: string;
  /** A folder with a short path, which is removed when the program has been ended. */
  folder: string;
  asRoot: boolean;
  /** The account to become, and the command that does so. */
  account: { uid: number; gid: number; command: string[] } | null;
  tool: (name: 'bwrap' | 'socat' | 'setsid') => string;
}

/** The words in which programs report each kind of failure. */
const CANNOT_WRITE = /Read-only file system|resource busy/i;
const CANNOT_FIND =
  /No such file|ENOENT|does not (exist|appear)|Permission denied|EACCES|Directory nonexistent/i;
const CANNOT_CONNECT =
  /Network is unreachable|ENETUNREACH|EAI_AGAIN|Temporary failure in name resolution|Could not resolve host/i;
const WAS_REFUSED = /ECONNREFUSED|Connection refused|Failed to connect/i;
const RAN_OUT =
  /cannot (allocate|fork)|fork: |EAGAIN|out of memory|memory exhausted|allocation failed|MemoryError|\bKilled|SIGKILL|SIGABRT/i;
const ABSOLUTE_PATH = /(?<![\w/.:~-])\/[^\s'"`‘’:,()]+/g;
/** Failures come last, and what a program prints can be long. */
const SEARCHED_CODE_UNITS = 16_000;

/** The boundary around one program and all that it starts. */
export class Sandbox {
  private constructor(
    /** To be put before the program's own command. */
    readonly command: string[],
    private readonly files: FileRule[],
    private readonly setting: SandboxSetting,
    private readonly proxy: Proxy | undefined,
    private readonly limits: Limits,
  ) {}

  static async open(site: FileSite, spec: SandboxSpec, setting: SandboxSetting): Promise<Sandbox> {
    const { network } = spec;
    // Set-up may have fetched it into Decklog's own folder.
    const bridge =
      network && process.platform === 'linux' ? await filesOfProgram(setting.tool('socat'), site.home) : [];
    const files = await planFiles(site, { ...spec, read: [...(spec.read ?? []), ...bridge] });
    const proxy = network && new Proxy(network, network.port ?? (await chooseProxyPort()), site.env);
    const socket = join(setting.folder, 'proxy');
    const command = await (process.platform === 'darwin' ? onMacOs : onLinux)(files, setting, proxy, socket);
    await proxy?.listen(socket);
    if (proxy && setting.account) await chown(socket, setting.account.uid, setting.account.gid);
    return new Sandbox(command, files, setting, proxy, spec);
  }

  get env(): Record<string, string> {
    return this.proxy?.env ?? {};
  }

  /** Says what the sandbox had to do with the failures in a command's output. The kernel tells only the command. */
  explain(output: string): string[] {
    const reasons = new Set<string>();
    for (const host of this.proxy?.refused ?? [])
      reasons.add(
        `The sandbox refused a connection to ${host}, which is neither listed in sandbox.network nor approved.`,
      );
    this.proxy?.refused.clear();
    const lines = output.slice(-SEARCHED_CODE_UNITS).split('\n');
    const port = portOutside(lines.filter((line) => WAS_REFUSED.test(line)).join());
    if (port)
      reasons.add(
        `The sandbox hides this machine's own port ${port}. It can be added in sandbox.network, as localhost:${port}.`,
      );
    for (const line of lines) {
      const unseen = CANNOT_FIND.test(line) && line.match(ABSOLUTE_PATH)?.find((path) => this.hides(path));
      if (unseen && reasons.size < 5)
        reasons.add(
          `The sandbox hides ${unseen}, whether or not it exists. A path can be added in sandbox.read.`,
        );
      if (CANNOT_WRITE.test(line))
        reasons.add(
          "The sandbox allows writing only in the working folder, HOME and TMPDIR, and never to git's hooks or " +
            'configuration. A path can be added in sandbox.write.',
        );
      for (const cap of ['memoryMb', 'processes'] as const)
        if (this.limits[cap] && RAN_OUT.test(line))
          reasons.add(`The sandbox has a cap that may be the cause: sandbox.${cap} is ${this.limits[cap]}.`);
      if (CANNOT_CONNECT.test(line))
        reasons.add(
          'The sandbox has no direct network. A program must use the proxy that HTTPS_PROXY names.',
        );
    }
    return [...reasons];
  }

  close(): void {
    this.proxy?.close();
  }

  private hides(path: string): boolean {
    if (path.startsWith(this.setting.folder)) return false;
    const rule = ruleFor(this.files, path) ?? this.files.find(({ named }) => path.startsWith(`${named}/`));
    if (rule) return rule.access === 'hide';
    const top = path.split('/', 2).join('/');
    return !['/tmp', '/dev', '/proc'].includes(top) && existsSync(top);
  }
}

/** One that the text names and the machine listens on. Any other was refused by a server of the sandbox's own. */
function portOutside(text: string): string | undefined {
  const named = text.match(/(?<=(?:port |localhost:|127\.0\.0\.1:|::1\]?:))\d+/g);
  if (!named) return undefined;
  const tables = ['/proc/net/tcp', '/proc/net/tcp6'].filter(existsSync).map((file) => readFileSync(file));
  const listening = tables.join().match(/(?<=:)\w{4}(?= 0+:0000 0A)/g) ?? [];
  return named.find((port) => listening.some((hex) => parseInt(hex, 16) === Number(port)));
}

function onLinux(
  files: FileRule[],
  { asRoot, account, tool, shortPaths, cwd: named }: SandboxSetting,
  proxy: Proxy | undefined,
  socket: string,
): string[] {
  const capabilities = asRoot ? [...FILE_CAPABILITIES, ...(account ? ['setuid', 'setgid'] : [])] : null;
  const cwd = { named, path: realpathSync(named) };
  // In a session of its own, the bridge outlives a program's `kill 0`.
  const socat = [tool('setsid'), tool('socat')].map((path) => `"${path}"`).join(' ');
  return [
    tool('bwrap'),
    ...bubblewrapOptions({ shortPaths, cwd, files, capabilities, proxySocket: proxy ? socket : null }),
    ...(account?.command ?? []),
    ...(proxy ? ['/bin/sh', '-c', bridgeScript(socat, proxy.port, proxy.forwarded), 'decklog-sandbox'] : []),
  ];
}

/** There all can be read that is not denied, and loopback is the machine's own. */
async function onMacOs(
  files: FileRule[],
  { folder }: SandboxSetting,
  proxy: Proxy | undefined,
): Promise<string[]> {
  const library = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
  const paths = (access: FileRule['access']): string[] =>
    files
      .filter((rule) => ruleFor(files, rule.path) === rule && rule.access === access)
      .map(({ path }) => path);
  const own = [...paths('write'), `/private${folder}`];
  const isInOwn = (path: string): boolean => own.some((around) => path.startsWith(`${around}/`));
  const wrapped = library.wrapCommandWithSandboxMacOS({
    // The library names a TMPDIR of its own, which every sandbox would share.
    command: `TMPDIR=${folder}/tmp exec "$0" "$@"`,
    needsNetworkRestriction: true,
    httpProxyPort: proxy?.port,
    proxyAuthToken: proxy?.token,
    allowLocalBinding: true,
    allowUnixSockets: own,
    allowPty: true,
    readConfig: {
      denyOnly: ['/Users', '/Volumes', '/private/tmp', '/private/var/folders', ...paths('hide')],
      allowWithinDeny: [...paths('read'), ...own],
    },
    writeConfig: {
      allowOnly: [...own, '/dev/null', '/dev/tty', '/dev/stdout', '/dev/stderr'],
      denyWithinAllow: [...paths('read'), ...paths('hide')].filter(
        (path) => isInOwn(path) && !own.some((inner) => inner.startsWith(`${path}/`)),
      ),
    },
  });
  return ['/bin/sh', '-c', `exec ${wrapped} "$0" "$@"`];
}
