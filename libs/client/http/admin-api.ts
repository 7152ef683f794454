/* eslint-disable @typescript-eslint/explicit-function-return-type -- The table of routes gives each answer's type. */
import type {
  Actor,
  AuditFilter,
  ExportedEvent,
  SignedCheckpoint,
  StreamLine,
} from '../../contracts/index.js';
import type { BodyOf } from '../../contracts/routes/index.js';
import { items, nothing, RouteApi } from './route-api.js';
import { jsonLines, type Query } from './transport.js';

/** People, their tokens, hosts, and the audit. */
export class AdminApi extends RouteApi {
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
  listWebhooks = () => this.request('GET webhooks').then(items);

  async *readStream(name: string, query?: Query<'GET streams/:name'>) {
    yield* jsonLines<StreamLine>(await this.requestRaw('GET streams/:name', { params: { name }, query }));
  }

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
}
