import type { DecklogClient, Reporter, WorkerApi } from '../../../libs/client/index.js';
import type { Claim, Payload, Result, ResultModel, WorkerKind } from '../../../libs/contracts/tasks/index.js';

/** What an attempt has learnt so far. It goes into the result however the attempt ends. */
export type Findings = Pick<Result, 'summary' | 'detail' | 'checks' | 'model' | 'usage'>;

/** One attempt under way. */
export interface Work {
  claim: Claim;
  api: WorkerApi;
  client: DecklogClient;
  report: Reporter;
  findings: Findings;
  /** Aborts on a cancel, the timeout, the loss of the claim, or the worker's own stop. */
  signal: AbortSignal;
}

/** The part of an attempt that differs between the two kinds of worker. */
export interface Performer {
  kind: WorkerKind;
  /** Every result of an `api` worker names it, even one for a request that was never answered. */
  model?: ResultModel;
  /** Fails with an `AttemptFailure`. */
  perform(work: Work): Promise<Payload>;
}
