import { Inject, Injectable } from '@nestjs/common';
import { closed } from '../../../../libs/contracts/index.js';
import {
  BEFORE_FIRST_EVENT,
  chainFault,
  EMPTY_CHAIN,
  headAt,
  type ChainHead,
  type EventLog,
} from '../../../../libs/event-log/index.js';
import { EVENT_LOG } from '../../startup/resources.js';
import type { Job, JobRun } from './job.js';

const PROGRESS_INTERVAL_MS = 250;
const MAX_NAMED_FAULTS = 1000;

class BrokenChain extends Error {
  readonly code = 'chain_broken';
  readonly suggestion = 'The diagnostics name the streams. Compare them with a backup.';
}

/** Checks that every event stored before it started follows from the one before it in its stream. */
@Injectable()
export class VerifyLog implements Job {
  readonly capability = 'audit.verify';
  readonly title = 'Verify the hash chain of the whole log';
  readonly inputSchema = closed({});

  constructor(@Inject(EVENT_LOG) private readonly log: EventLog) {}

  async run({ reporter, signal }: JobRun): Promise<{ events: number; streams: number }> {
    // The job's own opening is in the log, so there is always an event at this position.
    const end = await this.log.head();
    const heads = new Map<string, ChainHead>();
    let events = 0;
    let faults = 0;
    let toldAt = performance.now();
    for await (const batch of this.log.follow(BEFORE_FIRST_EVENT, signal)) {
      for (const event of batch.filter(({ position }) => position <= end)) {
        const fault = chainFault(heads.get(event.stream) ?? EMPTY_CHAIN, event);
        heads.set(event.stream, headAt(event));
        events += 1;
        if (fault && ++faults <= MAX_NAMED_FAULTS)
          reporter.diagnostic({
            severity: 'error',
            code: 'chain_broken',
            summary: `${event.stream}: ${fault}`,
          });
      }
      if (batch.some(({ position }) => position >= end)) break;
      if (performance.now() - toldAt < PROGRESS_INTERVAL_MS) continue;
      toldAt = performance.now();
      reporter.progress({ current: events, message: 'events checked' });
    }
    signal.throwIfAborted();
    reporter.progress({ current: events, total: events, message: 'events checked' });
    if (faults > 0) throw new BrokenChain(`The chain is broken at ${faults} of ${events} events.`);
    return { events, streams: heads.size };
  }
}
