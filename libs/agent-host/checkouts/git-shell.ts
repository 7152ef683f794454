import { randomUUID } from 'node:crypto';
import type { Writable } from 'node:stream';
import { DecklogError } from '../../contracts/index.js';
import type { Launched } from '../process-tree/launch.js';

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** They keep a repository's settings from running a hook, and from changing an answer. */
const SETTINGS = [
  ...['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'core.splitIndex=false', 'core.safecrlf=false'],
  ...['core.quotePath=true', 'diff.suppressBlankEmpty=false', 'gc.auto=0', 'maintenance.auto=false'],
  ...['core.ignoreStat=false', 'core.untrackedCache=false', 'core.useReplaceRefs=false', 'safe.directory=*'],
  'log.showSignature=false',
].flatMap((setting) => ['-c', setting]);

interface Outcome {
  status: number;
  /** One character for each byte, since a file's name need not be UTF-8. */
  output: string;
  complaint: string;
}

/** A shell that runs one command at a time. All git goes through one: see `HostGit`. */
export class ShellProcess {
  private started?: Promise<{ stdin: Writable; chunks: AsyncIterator<string> }>;
  private readonly mark = randomUUID();

  constructor(
    private readonly launch: () => Promise<Launched>,
    /** A folder that goes when the shell does. */
    readonly home: string,
  ) {}

  async run(command: string): Promise<Outcome> {
    const { stdin, chunks } = await (this.started ??= this.launch().then(({ stdin, stdout, stderr }) => {
      stderr.resume();
      return { stdin, chunks: stdout.setEncoding('latin1')[Symbol.asyncIterator]() as AsyncIterator<string> };
    }));
    const [middle, end] = [`${this.mark}:`, `${this.mark}.`];
    const report = `printf '%s' ${middle} "$?" ${middle} "$complaint" ${end}`;
    stdin.write(`{ complaint=$({ ${command}; } </dev/null 2>&1 >&3); } 3>&1; ${report}\n`, 'latin1');
    let received = '';
    for (let tail = ''; !tail.endsWith(end);) {
      const chunk = await chunks.next();
      if (chunk.done) throw new DecklogError('refused', 'Git was ended before it had answered.');
      received += chunk.value;
      tail = tail.slice(-end.length) + chunk.value;
      if (received.length > MAX_OUTPUT_BYTES)
        throw new DecklogError('too_large', `Git printed over ${MAX_OUTPUT_BYTES / 2 ** 20} MiB.`);
    }
    const [output = '', status, complaint = ''] = received.slice(0, -end.length).split(middle);
    return { status: Number(status), output, complaint: decoded(complaint) };
  }
}

/** Runs commands in that shell, in one folder and with certain variables. */
export class GitShell {
  constructor(
    private readonly process: ShellProcess,
    private readonly preamble = '',
  ) {}

  at(folder: string): GitShell {
    return new GitShell(this.process, `${this.preamble}cd ${quote(folder)} && `);
  }

  with(variables: Record<string, string>): GitShell {
    const words = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
    return new GitShell(this.process, `${this.preamble}export ${words.join(' ')} && `);
  }

  /** An unused path, which goes when the shell does. */
  scratchPath(): string {
    return `${this.process.home}/${randomUUID()}`;
  }

  /** Gives the output of a git command without its last newline, or throws git's complaint. */
  async git(...args: string[]): Promise<string> {
    return (await this.must(gitCommand(...args))).replace(/\n$/, '');
  }

  /** For a question that git answers by failing. */
  async ask(...args: string[]): Promise<string | null> {
    const { status, output } = await this.run(gitCommand(...args));
    return status === 0 ? output.replace(/\n$/, '') : null;
  }

  commitOf(name: string): Promise<string | null> {
    return this.ask('rev-parse', '--verify', '--quiet', `${name}^{commit}`);
  }

  /** Those of the names that are there, each commit once. */
  async commitsOf(names: string[]): Promise<string[]> {
    return linesOf(await this.feed(names, 'rev-list', '--no-walk=unsorted', '--ignore-missing', '--stdin'));
  }

  async currentBranch(): Promise<string | null> {
    const name = await this.ask('symbolic-ref', '--quiet', 'HEAD');
    return name && decoded(name);
  }

  async isAncestor(commit: string, descendant: string): Promise<boolean> {
    return (await this.ask('merge-base', '--is-ancestor', commit, descendant)) !== null;
  }

  /** Gives a git command its input in bytes: as lines, or with `-z` as records. With none, it is not run. */
  async feed(records: string[], ...args: string[]): Promise<string> {
    if (records.length === 0) return '';
    const ending = args.includes('-z') ? '\\0' : '\\n';
    return this.must(`printf '%s${ending}' ${records.map(quoteBytes).join(' ')} | ${gitCommand(...args)}`);
  }

  /** Runs two commands at the same time, and gives the output of each. */
  async both(one: string, other: string): Promise<string[]> {
    const [file, mark] = [quote(this.scratchPath()), randomUUID()];
    const command = `{ ${other}; } > ${file} & { ${one}; } && wait $! && printf ${mark} && cat ${file}`;
    return (await this.must(command)).split(mark);
  }

  /** A file's bytes, or none if it is missing. */
  read(path: string): Promise<string> {
    return this.sh`[ ! -f ${path} ] || cat ${path}`;
  }

  /** The draft's name cannot be foreseen, so an agent cannot put a link there. */
  async write(path: string, bytes: string): Promise<void> {
    const [file, draft] = [quote(path), quote(`${path}.${randomUUID()}`)];
    await this.must(`printf '%s' ${quoteBytes(bytes)} > ${draft} && mv -f ${draft} ${file}`);
  }

  /** Runs a template, in which each value is one word. */
  sh(parts: TemplateStringsArray, ...words: string[]): Promise<string> {
    return this.must(String.raw(parts, ...words.map(quote)));
  }

  async must(command: string): Promise<string> {
    const { status, output, complaint } = await this.run(command);
    if (status !== 0) throw new DecklogError('refused', `Git failed: ${complaint || `exit code ${status}`}`);
    return output;
  }

  private run(command: string): Promise<Outcome> {
    return this.process.run(`${this.preamble}{ ${command}; }`);
  }
}

export function gitCommand(...args: string[]): string {
  return ['git', ...[...SETTINGS, ...args].map(quote)].join(' ');
}

export function quote(word: string): string {
  return quoteBytes(encoded(word));
}

export function encoded(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function decoded(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

/** The records of a command that was given `-z`. */
export function recordsOf(output: string): string[] {
  return output.split('\0').slice(0, -1);
}

export function linesOf(output: string | null): string[] {
  return output?.split('\n').filter(Boolean) ?? [];
}

export function quoteBytes(bytes: string): string {
  return `'${bytes.replaceAll("'", `'\\''`)}'`;
}
