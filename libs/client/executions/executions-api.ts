import { SILENCE_HEADER, WORKSPACE_HEADER } from '../../contracts/executions/protocol.js';
import type {
  CancelAnswer,
  CapabilityInput,
  ExecutionHistory,
  ExecutionList,
  ExecutionState,
  ExecutionView,
  RegisteredCapability,
  ReportAnswer,
  ReportInput,
} from '../../contracts/index.js';
import { callForJson } from '../http/transport.js';
import { retryDelayMs } from '../options.js';
import { TaskApi } from '../tasks/task-api.js';
import { Reporter, type ReportOptions } from './reporter.js';

const REPORT_TIMEOUT_MS = 20_000;

export interface ExecutionQuery {
  state?: ExecutionState;
  capability?: string;
  limit?: number;
  cursor?: string | null;
}

/** The routes under `/api/v1/executions` and `/api/v1/capabilities`. */
export class ExecutionsApi extends TaskApi {
  /** Newest first. */
  listExecutions(query: ExecutionQuery = {}): Promise<ExecutionList> {
    return callForJson(this.options, { path: ['executions'], query: { ...query } });
  }

  getExecution(id: string): Promise<ExecutionView> {
    return callForJson(this.options, { path: ['executions', 'get'], query: { id } });
  }

  listExecutionEvents(
    id: string,
    paging: { after?: number; limit?: number } = {},
  ): Promise<ExecutionHistory> {
    return callForJson(this.options, { path: ['executions', 'events'], query: { id, ...paging } });
  }

  cancelExecution(id: string): Promise<CancelAnswer> {
    return callForJson(this.options, { method: 'POST', path: ['executions', 'cancel'], body: { id } });
  }

  /** Runs one of Decklog's own jobs. For admins. */
  startExecution(capability: string, input?: unknown): Promise<ExecutionView> {
    const body = { capability, input };
    return callForJson(this.options, { method: 'POST', path: ['executions', 'start'], body });
  }

  registerCapability(id: string, capability: CapabilityInput): Promise<RegisteredCapability> {
    return callForJson(this.options, { method: 'PUT', path: ['capabilities', id], body: capability });
  }

  /** Starts reporting a piece of work, as running. End it with `complete`, `fail` or `cancelled`. */
  report(options: ReportOptions): Reporter {
    return new Reporter(options, {
      send: (report) => this.sendReport(report, options),
      retryDelayMs: (attempts) => retryDelayMs(attempts, this.options),
    });
  }

  /** One report, sent once, for a caller that numbers its own events. */
  async sendReport(
    report: ReportInput,
    { workspace, silenceSeconds }: Pick<ReportOptions, 'workspace' | 'silenceSeconds'> = {},
  ): Promise<ReportAnswer> {
    const headers = {
      ...(workspace !== undefined && { [WORKSPACE_HEADER]: encodeURIComponent(workspace) }),
      ...(silenceSeconds !== undefined && { [SILENCE_HEADER]: String(silenceSeconds) }),
    };
    // `AbortSignal.timeout` would keep each request, with its body, alive for the whole time.
    const overdue = new AbortController();
    const timer = setTimeout(() => overdue.abort(), REPORT_TIMEOUT_MS);
    const request = { path: ['executions', 'report'], body: report, headers, signal: overdue.signal };
    return callForJson<ReportAnswer>(this.options, { method: 'POST', ...request }).finally(() =>
      clearTimeout(timer),
    );
  }
}
