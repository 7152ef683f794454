import { BehaviorSubject } from 'rxjs';
import type { DecklogClient, Reporter, WorkerApi } from '../../libs/client/index.js';
import { isPassing } from '../../libs/client/options.js';
import { outlastOutage } from '../../libs/contracts/outages.js';
import type {
  Claim,
  Result,
  ResultModel,
  ResultStatus,
  WorkerKind,
} from '../../libs/contracts/tasks/index.js';

/** What an attempt has learnt so far. It goes into the result however the attempt ends. */
export type Findings = Pick<Result, 'summary' | 'detail' | 'checks' | 'model' | 'usage'>;

/** One attempt under way. */
export interface Work {
  claim: Claim;
  api: WorkerApi;
  client: DecklogClient;
  report: Reporter;
  findings: Findings;
  /** True while it waits for a person. Its time then stands still, and its worker takes another task. */
  waiting: BehaviorSubject<boolean>;
  /** Aborts on a cancel, the timeout, the loss of the claim, the worker's own stop, or the attempt's end. */
  signal: AbortSignal;
}

/** The part of an attempt that differs between the two kinds of worker. */
export interface Performer {
  kind: WorkerKind;
  /** Every result of an `api` worker names it, even one for a request that was never answered. */
  model?: ResultModel;
  /** It lasts until the work's signal aborts. */
  open(work: Work): Promise<Dialogue>;
}

/** One conversation with a model. Each call fails with an `AttemptFailure`. */
export interface Dialogue {
  /** What to say first, and the name and title of that step. */
  opening: string;
  step: [string, string];
  /** Gives the final reply. */
  say(text: string): Promise<string>;
  /** What of a reply should be the payload's JSON, if anything. */
  payloadIn(reply: string): string | undefined;
  statusInAnyCase?: boolean;
  /** Waits for any person who has stepped in, and tells whether the agent has had a turn since its last reply. */
  hasMovedOn?(): Promise<boolean>;
}

/** Why an attempt is not `completed`, as its result will say it. */
export class AttemptFailure extends Error {
  override readonly name: string = 'AttemptFailure';

  constructor(
    readonly status: Exclude<ResultStatus, 'completed'>,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** Repeats a call that is safe to repeat for as long as the server is away or busy, or until the signal aborts. */
export function persist<Answer>(call: () => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
  return outlastOutage(call, signal, isPassing);
}
