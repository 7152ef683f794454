import { finished } from 'node:stream/promises';
import type { Logger } from 'pino';
import type { Observation } from '../../contracts/index.js';
import { ObservationSchema } from '../../contracts/link/observations.js';
import { isDeeperThan } from '../../contracts/json-values.js';
import { requireValid } from '../../contracts/validation.js';
import type { Driver } from '../harnesses/driver.js';
import { readJsonLines } from '../json-lines.js';
import type { Outbox } from '../observations/outbox.js';
import type { SecretMask } from '../observations/secret-mask.js';
import type { Launched } from '../process-tree/launch.js';

const STDERR_TAIL_CODE_UNITS = 8192;
const LOGGED_LINE_CODE_UNITS = 200;
/** How long a pipe may stay silent after the harness has ended. A descendant can hold it open for ever. */
const SILENCE_MS = 500;
/** Bounds the wait for a descendant that keeps writing to the pipe. */
const MAX_DRAIN_MS = 5000;

/** The pipes of a running harness. */
export class HarnessProcess {
  private stderr = '';
  private reading: Promise<unknown> = Promise.resolve();
  private draining: Promise<void> | null = null;
  private progress = 0;
  private busy = false;
  private stopWaiting = (): void => undefined;

  constructor(
    private readonly launched: Launched,
    private readonly outbox: Outbox,
    private readonly mask: SecretMask,
    private readonly log: Logger,
  ) {
    // A write fails when the harness has ended, and that is reported through `exited`.
    launched.stdin.on('error', (err) => log.debug({ err }, 'The harness takes no more input'));
    launched.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = mask.text(this.stderr + text).slice(-STDERR_TAIL_CODE_UNITS);
    });
  }

  get stderrTail(): string {
    return this.stderr.trim();
  }

  readonly write = (frame: object): void => {
    this.launched.stdin.write(`${JSON.stringify(frame)}\n`);
  };

  /** Rejects if `receive` does. While the server lags nothing is read, so the full pipe holds the harness back. */
  read(receive: (frame: object) => Promise<void>): Promise<void> {
    const reading = this.readFrames(receive);
    this.reading = Promise.allSettled([reading, finished(this.launched.stderr)]);
    return reading;
  }

  /** Once the harness has ended: reads what is left in the pipes, and closes them. */
  drain(): Promise<void> {
    this.stopWaiting();
    return (this.draining ??= this.untilSilent().then(() => {
      const { stdin, stdout, stderr } = this.launched;
      for (const pipe of [stdin, stdout, stderr]) pipe.destroy();
    }));
  }

  private async readFrames(receive: (frame: object) => Promise<void>): Promise<void> {
    for await (const line of readJsonLines(this.launched.stdout)) {
      this.busy = true;
      if ('value' in line) {
        await receive(line.value);
      } else {
        const start = this.mask.text(line.text).slice(0, LOGGED_LINE_CODE_UNITS);
        this.log.warn({ line: line.number, start }, `A line from the harness ${line.problem}`);
      }
      this.busy = false;
      this.progress += 1;
      if (this.outbox.full && !this.draining) await this.waitForServer();
    }
  }

  private waitForServer(): Promise<void> {
    return new Promise((resolve) => {
      this.stopWaiting = resolve;
      void this.outbox.drained().then(resolve);
    });
  }

  private untilSilent(): Promise<void> {
    const deadline = Date.now() + MAX_DRAIN_MS;
    let seen = -1;
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve) => {
      void this.reading.then(() => resolve());
      timer = setInterval(() => {
        if ((seen === this.progress && !this.busy) || Date.now() > deadline) resolve();
        seen = this.progress;
      }, SILENCE_MS / 2);
    }).finally(() => clearInterval(timer));
  }
}

const MAX_FRAME_DEPTH = 1000;

/**
 * Drivers take a harness's fields on trust, and the log keeps for good whatever they make of them. So a frame that
 * gives a malformed observation fails, as one does that a driver cannot read at all.
 */
export class FrameGuard {
  private fault: Error | undefined;

  constructor(private readonly send: (observation: Observation) => void) {}

  /** Never throws, since it is also called while a run is wound up. */
  readonly emit = (observation: Observation): void => {
    try {
      // A delta is cut to size later, once it has been merged with its neighbours.
      const checked = 'text' in observation ? { ...observation, text: '' } : observation;
      requireValid(ObservationSchema, checked, observation.type);
    } catch (error) {
      this.fault ??= error as Error;
      return;
    }
    this.send(observation);
  };

  async pass(frame: object, driver: Driver): Promise<void> {
    if (isDeeperThan(MAX_FRAME_DEPTH, frame))
      throw new Error(`a frame is nested more than ${MAX_FRAME_DEPTH} levels deep`);
    await driver.receive(frame);
    if (this.fault) throw this.fault;
  }
}
