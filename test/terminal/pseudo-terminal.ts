import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { until } from '../support/until.js';
import { MAIN, type Environment } from './command-line.js';

// The bench runs this file as an ES module, to which Node shows none of this package's names.
const { Terminal } = createRequire(MAIN)('@xterm/headless') as typeof import('@xterm/headless');

export const KEYS = { enter: '\r', ctrlC: '\x03', ctrlD: '\x04', left: '\x1b[D', up: '\x1b[A' };
const SIZE = { cols: 100, rows: 24 };

/** The built command in a real pseudo-terminal (util-linux `script`), drawn by xterm.js. */
export class PseudoTerminal {
  /** Every byte that the command wrote. */
  raw = '';
  readonly emulator = new Terminal({ ...SIZE, allowProposedApi: true });
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly closed: Promise<unknown[]>;

  constructor(env: Environment, args: string[], script = [MAIN]) {
    const command = [process.execPath, ...script, ...args].map(
      (word) => `'${word.replaceAll("'", `'\\''`)}'`,
    );
    const shell = `stty cols ${SIZE.cols} rows ${SIZE.rows}; before=$(stty -g); ${command.join(' ')}; code=$?
      [ "$before" = "$(stty -g)" ] && echo "[modes restored]"; exit $code`;
    this.child = spawn('script', ['-qefc', shell, '/dev/null'], { env: { TERM: 'xterm-256color', ...env } });
    this.closed = once(this.child, 'close');
    this.child.stdout.setEncoding('utf8').on('data', (text: string) => {
      this.raw += text;
      this.emulator.write(text);
    });
  }

  /** The scrollback and the screen, as a person would read them. */
  get text(): string {
    const buffer = this.emulator.buffer.active;
    const rows = Array.from({ length: buffer.length }, (_, row) =>
      buffer.getLine(row)!.translateToString(true),
    );
    return rows
      .map((row) => row.trimEnd())
      .join('\n')
      .trimEnd();
  }

  type(...keys: string[]): void {
    this.child.stdin.write(keys.join(''));
  }

  paste(text: string): void {
    const lines = text.replaceAll('\n', '\r');
    this.type(this.emulator.modes.bracketedPasteMode ? `\x1b[200~${lines}\x1b[201~` : lines);
  }

  async shows(expected: string | RegExp): Promise<void> {
    const isShown = () =>
      typeof expected === 'string' ? this.text.includes(expected) : expected.test(this.text);
    await until(isShown, String(expected)).catch((error) => {
      throw new Error(`${error.message}\n${this.text}`);
    });
  }

  count(text: string): number {
    return this.text.split(text).length - 1;
  }

  async exitCode(): Promise<unknown> {
    const [code] = await this.closed;
    await new Promise<void>((drawn) => this.emulator.write('', drawn));
    return code;
  }

  async dispose(): Promise<void> {
    this.child.kill('SIGKILL');
    await this.closed;
    this.emulator.dispose();
  }

  [Symbol.asyncDispose] = this.dispose;
}

/** Opens terminals that are closed after each test. */
export function pseudoTerminals(): (env: Environment, args: string[]) => PseudoTerminal {
  const opened: PseudoTerminal[] = [];
  afterEach(() => Promise.all(opened.splice(0).map((terminal) => terminal.dispose())));
  return (env, args) => opened[opened.push(new PseudoTerminal(env, args)) - 1]!;
}
