import { DecklogError } from '../../contracts/errors.js';
import {
  DEFAULT_SILENCE_SECONDS,
  newExecutionId,
  requireExecutionId,
  withheldIfLarge,
} from '../../contracts/executions/protocol.js';
import { piecesOfLine, sanitiseLine, sanitiseParagraph } from '../../contracts/executions/text.js';
import type {
  EventBody,
  ExecutionDiagnostic,
  ExecutionProgress,
  ExecutionView,
  LogStream,
} from '../../contracts/index.js';
import { Delivery, MemorySpool, type DeliveryPlan, type Spool } from './delivery.js';

const HEARTBEAT_MS = 2000;
const DEFAULT_PATIENCE_MS = 120_000;
const HELD_BY_REPORTER = { held_by: 'reporter' };

export interface ReportOptions {
  capability: string;
  title: string;
  input?: unknown;
  /** Say so only if the work heeds `signal`. */
  cancellable?: boolean;
  id?: string;
  workspace?: string;
  /** How long the server bears silence before it fails the execution: 30 by default, 3600 at most. */
  silenceSeconds?: number;
  /** Holds events while the server is away. The default is memory. */
  spool?: Spool;
  /** Once the work has ended, how long an outage its report waits out. Two minutes by default. */
  patienceMs?: number;
  /** Is told of each answer, with no error, and of each attempt that failed and will be repeated. */
  onContact?: (error?: DecklogError) => void;
}

export interface Failure {
  message: string;
  code?: string;
  suggestion?: string;
}

/** Reports one execution. Nothing here waits for the server or throws over it, until the work has ended. */
export class Reporter {
  readonly id: string;
  /** Aborts when somebody cancels the execution. */
  readonly signal: AbortSignal;
  /** What `complete`, `fail` and `cancelled` return. It rejects early if the server refuses the report. */
  readonly delivered: Promise<ExecutionView>;
  private readonly cancellation = new AbortController();
  private readonly delivery: Delivery;
  private readonly patienceMs: number;

  constructor(options: ReportOptions, link: Pick<DeliveryPlan, 'send' | 'retryDelayMs'>) {
    const { capability, cancellable = false, silenceSeconds = DEFAULT_SILENCE_SECONDS, onContact } = options;
    const title = sanitiseLine(options.title);
    const input = withheldIfLarge(options.input ?? null, HELD_BY_REPORTER);
    // A browser has no process.
    const pid = (globalThis as { process?: { pid?: number } }).process?.pid ?? 0;
    this.id = requireExecutionId(options.id ?? newExecutionId());
    this.signal = this.cancellation.signal;
    this.patienceMs = options.patienceMs ?? DEFAULT_PATIENCE_MS;
    this.delivery = new Delivery({
      ...link,
      heading: { id: this.id, capability, title, input, cancellable, pid },
      spool: options.spool ?? new MemorySpool(),
      heartbeatMs: Math.min(HEARTBEAT_MS, (silenceSeconds * 1000) / 4),
      failed: (error) => onContact?.(error),
      answered: ({ cancel_requested }) => {
        onContact?.();
        if (cancel_requested) this.cancellation.abort();
      },
    });
    this.delivered = this.delivery.done;
    // The server takes the input from the report itself, so it need not lie in a spool.
    this.add({ type: 'execution.created', data: { capability, title, input: null } });
    this.add({ type: 'execution.started' });
  }

  /** An event for each line. A line too long for one event is split. */
  log(text: string, stream: LogStream = 'handler'): void {
    const timestamp = new Date().toISOString();
    for (const line of text.replace(/\r?\n$/, '').split(/\r?\n/)) {
      for (const message of piecesOfLine(line))
        this.delivery.add({ type: 'execution.log', data: { stream, message }, timestamp });
    }
  }

  progress({ current, total, message }: ExecutionProgress): void {
    const data = {
      current: whole(current),
      total: total && whole(total),
      message: message && sanitiseLine(message),
    };
    this.add({ type: 'execution.progress', data });
  }

  diagnostic({ severity, code, summary, detail, suggestion }: ExecutionDiagnostic): void {
    const more = {
      detail: detail && sanitiseParagraph(detail),
      suggestion: suggestion && sanitiseParagraph(suggestion),
    };
    this.add({
      type: 'execution.diagnostic',
      data: { severity, code, summary: sanitiseLine(summary), ...more },
    });
  }

  startStep(name: string, title = name): void {
    this.add({ type: 'execution.step.started', data: { name, title: sanitiseLine(title) } });
  }

  completeStep(name: string, ok = true, detail?: string): void {
    this.add({
      type: 'execution.step.completed',
      data: { name, ok, detail: detail && sanitiseLine(detail) },
    });
  }

  /** Runs the work as a step, which fails if the work throws. */
  async step<Result>(name: string, title: string, work: () => Result | Promise<Result>): Promise<Result> {
    this.startStep(name, title);
    try {
      const result = await work();
      this.completeStep(name);
      return result;
    } catch (error) {
      this.completeStep(name, false, failureOf(error).message);
      throw error;
    }
  }

  complete(output: unknown = null): Promise<ExecutionView> {
    return this.end({
      type: 'execution.completed',
      data: { output: withheldIfLarge(output, HELD_BY_REPORTER) },
    });
  }

  /** Takes a `Failure`, or whatever was thrown. The abort of `signal` counts as cancelled. */
  fail(cause: unknown): Promise<ExecutionView> {
    const reason: unknown = this.signal.reason;
    if (this.signal.aborted && (cause === reason || (cause as Error | undefined)?.cause === reason))
      return this.cancelled();
    return this.end({
      type: 'execution.failed',
      data: { error: { ...failureOf(cause), correlation_id: this.id } },
    });
  }

  cancelled(): Promise<ExecutionView> {
    // Only what is cancelling can be cancelled. The server skips this if it knows already.
    this.add({ type: 'execution.cancelling', data: { by: 'reporter' } });
    return this.end({ type: 'execution.cancelled' });
  }

  /** Stops reporting at once. The server fails the execution when its silence has lasted. */
  abandon(): void {
    this.delivery.abandon(new DecklogError('unavailable', 'The report was given up before it was complete.'));
  }

  private add(body: EventBody): void {
    this.delivery.add({ ...body, timestamp: new Date().toISOString() });
  }

  private end(body: EventBody): Promise<ExecutionView> {
    this.add(body);
    this.delivery.end(this.patienceMs);
    return this.delivered;
  }
}

function failureOf(cause: unknown): Failure & { code: string } {
  const { code, message, suggestion } = (cause ?? {}) as Record<string, unknown>;
  return {
    code: typeof code === 'string' ? code : 'internal',
    message: sanitiseParagraph(typeof message === 'string' ? message : String(cause)),
    ...(typeof suggestion === 'string' && { suggestion: sanitiseParagraph(suggestion) }),
  };
}

/** The server refuses a whole report over one fraction, and with it everything that follows. */
function whole(amount: number): number {
  return Number.isFinite(amount) ? Math.max(0, Math.round(amount)) : 0;
}
