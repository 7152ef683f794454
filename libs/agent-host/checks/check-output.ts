import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { stripVTControlCharacters } from 'node:util';
import { asLastLines, RESULT_LIMITS } from '../../contracts/tasks/index.js';
import type { SecretMask } from '../observations/secret-mask.js';
import type { Launched } from '../process-tree/supervisor.js';

/** Far more than is shown, since colour codes are dropped only at the end. */
const KEPT_CODE_UNITS = 64 * 1024;
/** Where processes cannot all be found, one may live on and hold the pipe open. */
const MAX_DRAIN_MS = 2000;

/** Keeps the end of what a check prints, in bounded memory. */
export class CheckOutput {
  private text = '';
  private lastWord = '';
  private pipes: Readable[] = [];
  private sandbox: Launched['sandbox'];

  constructor(private readonly mask: SecretMask) {}

  read({ stdout, stderr, sandbox }: Launched): void {
    this.sandbox = sandbox;
    this.pipes = [stdout, stderr];
    for (const pipe of this.pipes) {
      pipe.setEncoding('utf8').on('data', (more: string) => {
        this.text = this.mask.text(this.text + more).slice(-KEPT_CODE_UNITS);
      });
    }
  }

  /** The host's own word on how the check ended, which follows the output. */
  note(sentence: string): void {
    this.lastWord = `${this.lastWord}\n${sentence}`.trim();
  }

  /** For a check whose processes have been ended. */
  async tail(exit: number): Promise<string> {
    const signal = AbortSignal.timeout(MAX_DRAIN_MS);
    await Promise.allSettled(this.pipes.map((pipe) => finished(pipe, { signal, writable: false })));
    for (const pipe of this.pipes) pipe.destroy();
    const reasons = this.sandbox?.explain(exit === 0 ? '' : this.text) ?? [];
    const plain = stripVTControlCharacters([this.text, ...reasons, this.lastWord].filter(Boolean).join('\n'));
    return asLastLines(this.mask.text(plain), RESULT_LIMITS.output);
  }
}
