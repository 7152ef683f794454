/* eslint-disable @typescript-eslint/explicit-function-return-type -- The table of routes gives each answer's type. */
import { DecklogError } from '../../contracts/errors.js';
import { SILENCE_HEADER, WORKSPACE_HEADER } from '../../contracts/executions/protocol.js';
import type {
  Actor,
  AllowScope,
  Approval,
  AuditFilter,
  Capability,
  ExportedEvent,
  LandingStatus,
  PolicyMode,
  RecordKind,
  RecordOf,
  SignedCheckpoint,
  StreamLine,
} from '../../contracts/index.js';
import { isUnsettled } from '../../contracts/landing-states.js';
import type { Answers } from '../../contracts/questions.js';
import type { AnswerOf, BodyOf } from '../../contracts/routes/index.js';
import type { SearchOptions } from '../../contracts/search.js';
import { Reporter, type ReportOptions } from '../executions/reporter.js';
import { retryDelayMs, type ClientOptions } from '../options.js';
import {
  jsonLines,
  request,
  requestRaw,
  unreachable,
  type ApiRoute,
  type JsonRoute,
  type PartsOf,
  type Query,
} from './transport.js';

const REPORT_TIMEOUT_MS = 20_000;

export type ExecutionQuery = Query<'GET executions'>;
export type ImportsApi = HttpApi['imports'];
/** With the revision that was shown, anything newer about the same subject stays in the inbox. */
type ShownItem = Query<'POST attention/:id/seen'> & { id: string };
type NewGrant = Omit<BodyOf<'POST conversations/:id/grants'>, 'capabilities'> & {
  capabilities: readonly Capability[];
};

/** The routes under `/api/v1`. `request` reaches any of them, and the other methods are short ways to call it. */
export class HttpApi {
  constructor(protected readonly options: ClientOptions) {
    if (!/^https?:\/\//i.test(options.url) || !URL.canParse(options.url)) {
      const remedy = 'Give the address that the server prints when it starts, with http:// or https://.';
      throw new DecklogError('invalid_input', `"${options.url}" is not a server address.`, remedy);
    }
  }

  /** As in `request('GET conversations/:id/page', { params: { id }, query: { limit: 5 } })`. */
  request<Name extends JsonRoute>(route: Name, ...parts: PartsOf<Name>): Promise<AnswerOf<Name>> {
    return request(this.options, route, ...parts);
  }

  /** The same for any route, also one whose answer is not JSON. Its body is left unread. */
  requestRaw<Name extends ApiRoute>(route: Name, ...parts: PartsOf<Name>): Promise<Response> {
    return requestRaw(this.options, route, ...parts);
  }

  me = () => this.request('GET me');
  createActor = (body: Actor) => this.request('POST actors', { body });
  listActors = () => this.request('GET actors').then(items);
  updateActor = (id: string, body: BodyOf<'PATCH actors/:id'>) =>
    this.request('PATCH actors/:id', { params: { id }, body });
  /** What `removeActor` would end, or what is left to do since. */
  getRemoval = (id: string) => this.request('GET actors/:id/removal', { params: { id } });
  /** Their conversations go to the heir, or else to you. */
  removeActor = (id: string, heir?: string) =>
    this.request('DELETE actors/:id', { params: { id }, query: { heir } });
  replaceAdminToken = () => this.request('POST admin-token');
  /** Everyone's, for admins. */
  listAgents = () => this.request('GET agents').then(items);
  stopAgent = (id: string) => this.request('POST agents/:id/stop', { params: { id } });
  createToken = (id: string, body: BodyOf<'POST actors/:id/tokens'> = {}) =>
    this.request('POST actors/:id/tokens', { params: { id }, body });
  listTokens = (id: string) => this.request('GET actors/:id/tokens', { params: { id } }).then(items);
  revokeToken = (id: string, token: string) =>
    this.request('DELETE actors/:id/tokens/:token', { params: { id, token } }).then(nothing);
  /** Signs a browser in as you as soon as it is fetched, so do not send it anywhere: send an invitation. */
  createSignInLink = () => this.request('POST sign-in-links');
  /** Adds a person, by default as a member. For admins. */
  invite = (person: { id: string; role?: Actor['role']; name?: string; email?: string }) =>
    this.request('POST invitations', { body: person as BodyOf<'POST invitations'> });
  /** For another device of yours or, as an admin, of anyone's. */
  inviteDevice = (id: string) => this.request('POST actors/:id/invitations', { params: { id } });
  /** Says whom an invitation would sign in. The code is what follows the `#` of its link. */
  lookUpInvitation = (code: string) => this.request('POST invitations/look-up', { body: { code } });
  /** Signs in the browser that calls it, and uses the invitation up. */
  acceptInvitation = (code: string) => this.request('POST invitations/accept', { body: { code } });
  /** Ends the session of the browser that calls it. */
  signOut = () => this.request('POST sign-out').then(nothing);

  listHosts = () => this.request('GET hosts').then(items);
  /** For one that is away. It is listed again if it joins. */
  forgetHost = (id: string) => this.request('DELETE hosts/:id', { params: { id } });
  /** It is given no new work until it restarts. It is safe to stop once `working` is 0. */
  drainHost = (id: string) => this.request('PUT hosts/:id/drain', { params: { id } });
  /** For admins. A file that is refused is a `problem` in the answer, and changes nothing on its host. */
  reload = (body: BodyOf<'POST reload'> = {}) => this.request('POST reload', { body }).then(items);
  cancelDrain = (id: string) => this.request('DELETE hosts/:id/drain', { params: { id } });
  listSeats = () => this.request('GET seats').then(items);
  listWorkspaces = () => this.request('GET workspaces').then(items);

  /** Takes a unique start of a conversation's or a task's id. A task stands for its latest conversation, and back. */
  resolveId = (start: string, of?: Query<'GET ids'>['of']) =>
    this.request('GET ids', { query: { start, of } }).then(({ id }) => id);
  createConversation = (body: BodyOf<'POST conversations'>) => this.request('POST conversations', { body });
  listConversations = (query?: Query<'GET conversations'>) => this.request('GET conversations', { query });
  getConversation = (id: string) => this.request('GET conversations/:id', { params: { id } });
  updateConversation = (id: string, body: BodyOf<'PATCH conversations/:id'>) =>
    this.request('PATCH conversations/:id', { params: { id }, body });
  createGrant = (id: string, grant: NewGrant) =>
    this.request('POST conversations/:id/grants', {
      params: { id },
      body: grant as BodyOf<'POST conversations/:id/grants'>,
    });
  listGrants = (id: string) => this.request('GET conversations/:id/grants', { params: { id } }).then(items);
  revokeGrant = (id: string, grant: string) =>
    this.request('DELETE conversations/:id/grants/:grant', { params: { id, grant } });
  getPage = (id: string, query?: Query<'GET conversations/:id/page'>) =>
    this.request('GET conversations/:id/page', { params: { id }, query });
  /** Those of the page with the same query. */
  getMarks = (id: string, query?: Query<'GET conversations/:id/marks'>) =>
    this.request('GET conversations/:id/marks', { params: { id }, query });
  getStatus = (id: string) => this.request('GET conversations/:id/status', { params: { id } });
  getUsage = (id: string) => this.request('GET conversations/:id/usage', { params: { id } });
  /** Takes control, and queues the prompt. With `wait`, answers when its turn is over, needs a person, or that many seconds pass. */
  sendPrompt = (
    id: string,
    body: BodyOf<'POST conversations/:id/prompts'>,
    { wait, idempotencyKey }: { wait?: number; idempotencyKey?: string } = {},
  ) =>
    this.request('POST conversations/:id/prompts', {
      params: { id },
      body,
      query: { wait },
      headers: keyed(idempotencyKey),
    });
  /** How a prompt stands, by default the latest. */
  getTurn = (id: string, query?: Query<'GET conversations/:id/turn'>) =>
    this.request('GET conversations/:id/turn', { params: { id }, query });
  getBudget = (id: string) => this.request('GET conversations/:id/budget', { params: { id } });
  /** In dollars. Null lifts it. */
  setBudget = (id: string, limitUsd: number | null) =>
    this.request('PUT conversations/:id/budget', { params: { id }, body: { limitUsd } });
  getAttachment = async (id: string, upload: string): Promise<Uint8Array> => {
    const file = await this.requestRaw('GET conversations/:id/attachments/:upload', {
      params: { id, upload },
    });
    return new Uint8Array(await file.arrayBuffer());
  };
  getRecord = async <K extends RecordKind>(id: string, kind: K, record: string) =>
    (await this.request('GET conversations/:id/records/:kind/:record', {
      params: { id, kind, record },
    })) as RecordOf<K>;
  /** Also says how full the context is. */
  getModel = (id: string) => this.request('GET conversations/:id/model', { params: { id } });
  /** For the controller. It holds from the next prompt. */
  switchModel = (id: string, body: BodyOf<'PUT conversations/:id/model'>) =>
    this.request('PUT conversations/:id/model', { params: { id }, body });
  listCommands = (id: string) =>
    this.request('GET conversations/:id/commands', { params: { id } }).then(items);
  findFiles = (id: string, q: string) =>
    this.request('GET conversations/:id/files', { params: { id }, query: { q } }).then(items);

  getPolicy = (id: string) => this.request('GET conversations/:id/policy', { params: { id } });
  /** For the controller. It holds from the next tool call, and waiting prompts stay queued. */
  switchPolicy = (id: string, mode: PolicyMode) =>
    this.request('PUT conversations/:id/policy', { params: { id }, body: { mode } });
  switchPlanning = (id: string, planning: boolean) =>
    this.request('PUT conversations/:id/planning', { params: { id }, body: { planning } });
  listQuestions = (id: string) => this.request('GET conversations/:id/questions', { params: { id } });
  answerQuestion = (id: string, question: string, answers: Answers) =>
    this.request('POST conversations/:id/questions/:question/answer', {
      params: { id, question },
      body: { answers },
    });
  /** For the controller. It answers the approval, and every later one of the very same command or host. */
  alwaysAllow = ({ id: approval, intentDigest, target }: Approval, scope: AllowScope) =>
    this.request('POST conversations/:id/allow-rules', {
      params: { id: target.conversation },
      body: { approval, intentDigest, scope },
    });
  listAllowRules = (query: Query<'GET allow-rules'> = {}) =>
    this.request('GET allow-rules', { query }).then(items);
  revokeAllowRule = (id: string) => this.request('DELETE allow-rules/:id', { params: { id } });
  /** For the controller. See `holdQueued` and `releaseQueued` of a session. */
  setQueuedHeld = (id: string, item: string, isHeld: boolean) =>
    this.request(`${isHeld ? 'PUT' : 'DELETE'} conversations/:id/queue/:item/hold`, { params: { id, item } });
  /** For the controller, while the agent is idle. Resolves once the summary is in the history. */
  compact = (id: string) => this.request('POST conversations/:id/compaction', { params: { id } });
  /** A force-stop that needs no session, and works even while the server cannot write its log. */
  emergencyStop = (id: string, body?: BodyOf<'POST conversations/:id/emergency-stop'>) =>
    this.request('POST conversations/:id/emergency-stop', { params: { id }, body });
  /** Ends an uncertain stop on the controller's word that the agent's processes are gone. */
  attestStopped = (id: string, statement: string) =>
    this.request('POST conversations/:id/attestation', { params: { id }, body: { statement } });
  /** Lets the next recover start without the harness's own history. */
  resetNativeSession = (id: string) =>
    this.request('POST conversations/:id/native-session-reset', { params: { id } });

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
  listWebhooks = () => this.request('GET webhooks').then(items);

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

  async *readStream(name: string, query?: Query<'GET streams/:name'>) {
    yield* jsonLines<StreamLine>(await this.requestRaw('GET streams/:name', { params: { name }, query }));
  }

  /** Worktrees and diffs. */
  readonly checkouts = {
    get: (id: string) => this.request('GET conversations/:id/checkout', { params: { id } }),
    /** The whole change or, counting from 1, one turn's. */
    changes: (id: string, turn?: number) =>
      this.request('GET conversations/:id/changes', { params: { id }, query: { turn } }),
    /** The same as a unified diff, for `git apply`. */
    diff: async (id: string, turn?: number) =>
      (await this.requestRaw('GET conversations/:id/diff', { params: { id }, query: { turn } })).text(),
    /** Puts the files back as they were before a turn. It counts as a turn, so another undo takes it back. */
    undo: (id: string, to?: number) =>
      this.request('POST conversations/:id/undo', { params: { id }, body: { to } }),
    /** Resolves once the new conversation's harness is ready, or has failed. */
    fork: (id: string, body: BodyOf<'POST conversations/:id/forks'> = {}) =>
      this.request('POST conversations/:id/forks', { params: { id }, body }),
    listWorktrees: (query?: Query<'GET worktrees'>) => this.request('GET worktrees', { query }),
    /** Refused while its agent runs, or it has uncommitted or unmerged work. */
    removeWorktree: (id: string) => this.request('DELETE conversations/:id/worktree', { params: { id } }),
  };

  readonly landings = {
    get: (id: string) => this.request('GET conversations/:id/landing', { params: { id } }),
    /** Answers at once. `settled` waits for the outcome. */
    begin: (id: string, body: BodyOf<'POST conversations/:id/landing'> = {}) =>
      this.request('POST conversations/:id/landing', { params: { id }, body }),
    /** One that is being delivered may land all the same, which `settled` tells. */
    cancel: (id: string) => this.request('DELETE conversations/:id/landing', { params: { id } }),
    discard: (id: string) => this.request('POST conversations/:id/discard', { params: { id } }),
    /** Sends the agent the last landing's conflict or failed check, and resumes it if it is stopped. */
    handOver: async (id: string) => {
      const text = (await this.landings.get(id)).landing?.failure?.prompt;
      if (!text) throw new DecklogError('refused', 'Its last landing met no conflict and no failed check.');
      return this.sendPrompt(id, { text, resume: true });
    },
    /** Resolves once no landing is under way and no worktree is being removed. */
    settled: async (id: string, onStep?: (status: LandingStatus) => void): Promise<LandingStatus> => {
      const query = { wait: true };
      let status = await this.landings.get(id);
      while (isUnsettled(status)) {
        onStep?.(status);
        status = await this.request('GET conversations/:id/landing', { params: { id }, query });
      }
      return status;
    },
  };

  readonly review = {
    get: (id: string) => this.request('GET conversations/:id/review', { params: { id } }),
    comment: (id: string, body: BodyOf<'POST conversations/:id/comments'>) =>
      this.request('POST conversations/:id/comments', { params: { id }, body }),
    removeComment: (id: string, comment: string) =>
      this.request('DELETE conversations/:id/comments/:comment', { params: { id, comment } }),
    /** Queues the comments with these ids as one prompt. */
    send: (id: string, comments: string[], options?: { resume?: boolean; takeOver?: boolean }) =>
      this.request('POST conversations/:id/review/prompt', {
        params: { id },
        body: { comments, ...options },
      }),
    setViewed: (id: string, body: BodyOf<'PUT conversations/:id/review/viewed'>) =>
      this.request('PUT conversations/:id/review/viewed', { params: { id }, body }),
  };

  readonly imports = {
    /** For a history that you have imported before, this only says how far that came. */
    begin: (body: BodyOf<'POST imports'>) => this.request('POST imports', { body }),
    storeChunk: (id: string, name: string, body: BodyOf<'POST imports/:id/blobs/:name'>) =>
      this.request('POST imports/:id/blobs/:name', { params: { id, name }, body }).then(nothing),
    /** Takes the batch, or its JSON in UTF-8. */
    addBatch: (id: string, body: BodyOf<'POST imports/:id/batches'> | Uint8Array) =>
      this.request('POST imports/:id/batches', { params: { id }, body }),
    outline: (id: string) => this.request('GET conversations/:id/outline', { params: { id } }),
    /** Resolves once the harness is ready, or has failed. */
    continue: (id: string, body: BodyOf<'POST conversations/:id/continuation'>) =>
      this.request('POST conversations/:id/continuation', { params: { id }, body }),
  };

  /** For admins who hide secrets and examine the log. */
  readonly audit = {
    /** Newest first. */
    listEntries: (query?: Query<'GET audit/log'>) => this.request('GET audit/log', { query }),
    /** Oldest first. Ask again with `nextCursor` as `after`. */
    feed: ({ after, ...query }: AuditFilter & { after?: string; wait?: number } = {}) =>
      this.request('GET audit/feed', {
        query: { ...query, after: after === undefined ? after : Number(after) },
      }),
    /** Every entry that matches, in pieces of text. The first begins with a byte order mark. */
    entriesAsCsv: (query?: AuditFilter) =>
      this.streamed(
        () => this.requestRaw('GET audit/log.csv', { query }),
        ({ body }) => body?.pipeThrough(new TextDecoderStream('utf-8', { ignoreBOM: true })) ?? [],
      ),
    /** `at` is a revision or an RFC 3339 time. Without it, the stream's end. */
    replay: (stream: string, at?: number | string) =>
      this.request('GET audit/replay/:stream', { params: { stream }, query: { at: at?.toString() } }),
    /** Rejects unless the commit has landed here, and verifies. */
    proveCommit: (commit: string) => this.request('GET audit/commits/:commit', { params: { commit } }),
    exportStream: (stream: string) =>
      this.streamed(
        () => this.requestRaw('GET audit/export/:stream', { params: { stream } }),
        jsonLines<ExportedEvent | SignedCheckpoint>,
      ),
    getKey: () => this.request('GET audit/key'),
    /** Withholding a secret again gives the first withholding. */
    withhold: (secret: string, reason?: string) =>
      this.request('POST withholdings', { body: { secret, reason } }),
    listWithholdings: () => this.request('GET withholdings').then(items),
    /** Takes the id of a conversation, task or execution, or a unique start of one. */
    planErasure: (id: string) => this.request('GET erasures/:id/plan', { params: { id } }),
    /** It resolves once nobody can read it any more. The erasure is `pending` until the bytes are gone. */
    erase: (id: string, reason?: string) =>
      this.request('PUT erasures/:id', { params: { id }, body: { reason } }),
    getErasure: (id: string) => this.request('GET erasures/:id', { params: { id } }),
    listErasures: () => this.request('GET erasures').then(items),
    writeOff: (id: string, part: string) =>
      this.request('DELETE erasures/:id/parts/:part', { params: { id, part } }),
    liftWithholding: (id: string) => this.request('DELETE withholdings/:id', { params: { id } }),
  };

  /** An answer that breaks off counts as an outage. */
  private async *streamed<Piece>(
    open: () => Promise<Response>,
    piecesOf: (response: Response) => AsyncIterable<Piece> | Piece[],
  ): AsyncGenerator<Piece> {
    const response = await open();
    try {
      yield* piecesOf(response);
    } catch (cause) {
      throw unreachable(this.options, cause);
    }
  }
}

function items<Item>(answer: { items: Item[] }): Item[] {
  return answer.items;
}

function keyed(key: string | undefined): Record<string, string> {
  return key === undefined ? {} : { 'idempotency-key': key };
}

function nothing(): void {}
