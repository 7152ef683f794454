/* eslint-disable @typescript-eslint/explicit-function-return-type -- The table of routes gives each answer's type. */
import type {
  AllowScope,
  Approval,
  Capability,
  PolicyMode,
  RecordKind,
  RecordOf,
} from '../../contracts/index.js';
import type { Answers } from '../../contracts/questions.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import { AdminApi } from './admin-api.js';
import { items, keyed, nothing } from './route-api.js';
import type { Query } from './transport.js';

export type ImportsApi = ConversationsApi['imports'];
type NewGrant = Omit<BodyOf<'POST conversations/:id/grants'>, 'capabilities'> & {
  capabilities: readonly Capability[];
};

export class ConversationsApi extends AdminApi {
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
  answerQuestion = (id: string, question: string, answers: Answers, options?: { takeOver?: boolean }) =>
    this.request('POST conversations/:id/questions/:question/answer', {
      params: { id, question },
      body: { answers, ...options },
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
}
