import { Injectable } from '@nestjs/common';
import { Type } from '@sinclair/typebox';
import {
  closed,
  DecklogError,
  list,
  MAX_SAVED_CHECKPOINTS,
  StreamPoint,
  type LogVerified,
} from '../../contracts/index.js';
import {
  BEFORE_FIRST_EVENT,
  chainFault,
  EMPTY_CHAIN,
  EventLog,
  headAt,
  type ChainHead,
} from '../../event-log/index.js';
import { Erasures, Logger, Projector, stateOfErasure } from '../../event-sourcing/index.js';
import { Jobs, type Job, type JobRun } from '../../executions/index.js';
import { ThisServer } from '../../servers/index.js';
import { compareWithFreshReplay } from './fresh-replay.js';

const PROGRESS_INTERVAL_MS = 250;
const MAX_NAMED_FAULTS = 1000;

const FAILURES = {
  chain_broken: ['The hash chain is broken.', 'Compare the streams that are named with a backup.'],
  checkpoint_missed: [
    'The log is not the one that was signed.',
    'Compare the streams that are named with their exports.',
  ],
  read_models_differ: [
    'The read models are not what the log gives.',
    'Stop the server, and run "decklog rebuild".',
  ],
} as const;

class FailedCheck extends Error {
  readonly suggestion: string;

  constructor(readonly code: keyof typeof FAILURES) {
    super(FAILURES[code][0]);
    this.suggestion = FAILURES[code][1];
  }
}

/** Each check rests on the one before it, so the first that fails ends the job. */
@Injectable()
export class VerifyLog implements Job {
  readonly capability = 'audit.verify';
  readonly title = 'Verify the log and the read models';
  readonly inputSchema = closed({ checkpoints: Type.Optional(list(StreamPoint, MAX_SAVED_CHECKPOINTS)) });

  constructor(
    private readonly eventLog: EventLog,
    private readonly projector: Projector,
    private readonly erasures: Erasures,
    private readonly server: ThisServer,
    private readonly log: Logger,
    { jobs }: Jobs,
  ) {
    jobs.push(this);
  }

  async run(job: JobRun): Promise<LogVerified> {
    const { reporter, signal } = job;
    const { checkpoints = [] } = job.input as { checkpoints?: StreamPoint[] };
    const requireNone = (code: FailedCheck['code'], faults: string[]): void => {
      for (const summary of faults) reporter.diagnostic({ severity: 'error', code, summary });
      if (faults.length > 0) throw new FailedCheck(code);
    };

    if (this.erasures.owedBy(this.server.id).length > 0)
      throw new DecklogError('busy', 'This server is in the middle of an erasure.', 'Try again shortly.');
    const { events, heads } = await reporter.step(
      'chain',
      'Check the hash chain of every stream',
      async () => {
        const chains = await this.checkChains(job);
        requireNone('chain_broken', chains.faults);
        return chains;
      },
    );
    if (checkpoints.length > 0) {
      await reporter.step('checkpoints', 'Find each saved checkpoint in the log', async () => {
        const faults: string[] = [];
        for (const point of checkpoints) faults.push(...(await this.faultsAgainst(point, heads)));
        requireNone('checkpoint_missed', faults);
      });
    }
    const tables = await reporter.step('replay', 'Compare a fresh replay with the read models', async () => {
      const comparison = await compareWithFreshReplay(this.eventLog, this.projector, this.log, signal);
      requireNone('read_models_differ', comparison.differences);
      return comparison.tables;
    });
    const erasures = this.erasures.all.map((erasure) => {
      const { id, type, by, at } = erasure;
      return { id, type, by, at, state: stateOfErasure(erasure) };
    });
    return { events, streams: heads.size, checkpoints: checkpoints.length, tables, erasures };
  }

  private async checkChains({
    reporter,
    signal,
  }: JobRun): Promise<{ events: number; heads: Map<string, ChainHead>; faults: string[] }> {
    // The job's own opening is in the log, so there is always an event at this position.
    const end = await this.eventLog.head();
    const heads = new Map<string, ChainHead>();
    const faults: string[] = [];
    let events = 0;
    let toldAt = performance.now();
    for await (const batch of this.eventLog.follow(BEFORE_FIRST_EVENT, signal)) {
      for (const event of batch.filter(({ position }) => position <= end)) {
        if (this.projector.stopped.erased(event.stream)) continue;
        const fault = event.unreadable
          ? `revision ${event.revision} ${event.unreadable}`
          : chainFault(heads.get(event.stream) ?? EMPTY_CHAIN, event);
        heads.set(event.stream, headAt(event));
        events += 1;
        if (fault && faults.length < MAX_NAMED_FAULTS) faults.push(`${event.stream}: ${fault}`);
      }
      if (batch.some(({ position }) => position >= end)) break;
      if (performance.now() - toldAt < PROGRESS_INTERVAL_MS) continue;
      toldAt = performance.now();
      reporter.progress({ current: events, message: 'events checked' });
    }
    signal.throwIfAborted();
    reporter.progress({ current: events, total: events, message: 'events checked' });
    return { events, heads, faults };
  }

  private async faultsAgainst(
    { stream, revision, hash }: StreamPoint,
    heads: Map<string, ChainHead>,
  ): Promise<string[]> {
    if (this.projector.stopped.erased(stream)) {
      // Only the hash of its last event is left to compare, and of a blob not even that.
      const last = this.erasures.all
        .flatMap(({ certificate }) => certificate?.streams ?? [])
        .find((one) => one.stream === stream);
      const fits = !last || revision + 1 < last.events || last.hash === hash;
      return fits ? [] : [`${stream}: the certificate of its erasure is not of the stream that was signed`];
    }
    for await (const event of this.eventLog.read(stream, { from: revision, limit: 1 }))
      return event.metadata.hash === hash
        ? []
        : [`${stream}: revision ${revision} or an earlier one was rewritten`];
    const next = (heads.get(stream) ?? EMPTY_CHAIN).revision + 1;
    return [`${stream}: revision ${next} was cut off, and the checkpoint goes on to ${revision}`];
  }
}
