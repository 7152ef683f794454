/* eslint-disable @typescript-eslint/explicit-function-return-type -- The table of routes gives each answer's type. */
import { SILENCE_HEADER, WORKSPACE_HEADER } from '../../contracts/executions/protocol.js';
import type { HistoryPart } from '../../contracts/index.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import type { SearchOptions } from '../../contracts/search.js';
import { unpack } from '../executions/history.js';
import { Reporter, type ReportOptions } from '../executions/reporter.js';
import { retryDelayMs } from '../options.js';
import { ChangesApi } from './changes-api.js';
import { keyed } from './route-api.js';
import { jsonLines, type Query } from './transport.js';

const REPORT_TIMEOUT_MS = 20_000;

export type ExecutionQuery = Query<'GET executions'>;
/** With the revision that was shown, anything newer about the same subject stays in the inbox. */
type ShownItem = Query<'POST attention/:id/seen'> & { id: string };
/** The routes under `/api/v1`. It adds search, the inbox, tasks and executions to the subjects that it extends. */
export class HttpApi extends ChangesApi {
  /** Any text is a valid query. The hits come newest first. */
  search = (q: string, options?: SearchOptions) => this.request('GET search', { query: { q, ...options } });
  getUsageReport = (query?: Query<'GET usage'>) => this.request('GET usage', { query });
  /** Your inbox: what waits for you, newest first. */
  listAttention = (query?: Query<'GET attention'>) => this.request('GET attention', { query });
  /** Clears a finished or failed item, and leaves any other. Says whether it cleared one. */
  markAttentionSeen = async ({ id, revision }: ShownItem) =>
    (await this.request('POST attention/:id/seen', { params: { id }, query: { revision } })).cleared;
  /** Clears an item of any kind. Says whether it cleared one. */
  dismissAttention = async ({ id, revision }: ShownItem) =>
    (await this.request('POST attention/:id/dismiss', { params: { id }, query: { revision } })).cleared;

  /** With the same `idempotencyKey`, a repeat gives the task that the first call made. */
  submitTask = (body: BodyOf<'POST tasks'>, { idempotencyKey }: { idempotencyKey?: string } = {}) =>
    this.request('POST tasks', { body, headers: keyed(idempotencyKey) });
  /** Newest first. */
  listTasks = (query?: Query<'GET tasks'>) => this.request('GET tasks', { query });
  getTask = (id: string) => this.request('GET tasks/:id', { params: { id } });
  /** A running task is `cancelled` only once its attempt has ended. */
  cancelTask = (id: string) => this.request('POST tasks/:id/cancel', { params: { id } });
  retryTask = (id: string, body: BodyOf<'POST tasks/:id/retry'> = {}) =>
    this.request('POST tasks/:id/retry', { params: { id }, body });
  getTaskChanges = (id: string) => this.request('GET tasks/:id/changes', { params: { id } });
  getTaskDiff = async (id: string) =>
    (await this.requestRaw('GET tasks/:id/diff', { params: { id } })).text();
  getLinks = (id: string) => this.request('GET conversations/:id/links', { params: { id } });
  /** Until it is handed back, a task's worker leaves the conversation's agent alone. */
  keepControl = (id: string, kept = true) =>
    this.request('PUT conversations/:id/keeping', { params: { id }, body: { kept } });

  /** Newest first. */
  listExecutions = (query?: ExecutionQuery) => this.request('GET executions', { query });
  getExecution = (id: string) => this.request('GET executions/get', { query: { id } });
  listExecutionEvents = (id: string, paging?: Omit<Query<'GET executions/events'>, 'id'>) =>
    this.request('GET executions/events', { query: { id, ...paging } });
  /** All its events so far that follow a sequence, some hundreds at a time. It is quicker than pages. */
  readExecution = (id: string, after = 0) =>
    this.streamed(
      () => this.requestRaw('GET executions/history', { query: { id, after } }),
      async function* (response) {
        for await (const part of jsonLines<HistoryPart>(response)) yield unpack(id, part, after);
      },
    );
  cancelExecution = (id: string) => this.request('POST executions/cancel', { body: { id } });
  /** Runs one of Decklog's own jobs. For admins. */
  startExecution = (capability: string, input?: unknown) =>
    this.request('POST executions/start', { body: { capability, input } });
  registerCapability = (id: string, body: BodyOf<'PUT capabilities/:id'>) =>
    this.request('PUT capabilities/:id', { params: { id }, body });

  /** Starts reporting a piece of work, as running. End it with `complete`, `fail` or `cancelled`. */
  report(options: ReportOptions): Reporter {
    return new Reporter(options, {
      send: (report) => this.sendReport(report, options),
      retryDelayMs: (attempts) => retryDelayMs(attempts, this.options),
    });
  }

  /** One report, sent once, for a caller that numbers its own events. */
  async sendReport(
    body: BodyOf<'POST executions/report'>,
    { workspace, silenceSeconds }: { workspace?: string; silenceSeconds?: number } = {},
  ) {
    const headers = {
      ...(workspace !== undefined && { [WORKSPACE_HEADER]: encodeURIComponent(workspace) }),
      ...(silenceSeconds !== undefined && { [SILENCE_HEADER]: String(silenceSeconds) }),
    };
    // `AbortSignal.timeout` would keep each request, with its body, alive for the whole time.
    const overdue = new AbortController();
    const timer = setTimeout(() => overdue.abort(), REPORT_TIMEOUT_MS);
    const answer = this.request('POST executions/report', { body, headers, signal: overdue.signal });
    return answer.finally(() => clearTimeout(timer));
  }
}
