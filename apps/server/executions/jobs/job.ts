import type { TSchema } from '@sinclair/typebox';
import type { Reporter } from '../../../../libs/client/index.js';

export interface JobRun {
  /** Valid by the job's schema. */
  input: unknown;
  reporter: Pick<Reporter, 'progress' | 'log' | 'diagnostic' | 'step'>;
  /** Aborts on a cancel, and when the server stops. The job then throws its reason. */
  signal: AbortSignal;
}

/** A long piece of Decklog's own work, which an admin starts as an execution. */
export interface Job {
  capability: string;
  title: string;
  inputSchema: TSchema;
  /** Resolves to the output. What it throws is the error, with its `code`, `message` and `suggestion`. */
  run(run: JobRun): Promise<unknown>;
}
