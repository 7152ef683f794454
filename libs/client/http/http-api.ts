import type {
  Actor,
  Binding,
  Capability,
  CatalogueItem,
  ConversationPolicy,
  EmergencyStop,
  Grant,
  HostInfo,
  Invitation,
  Isolation,
  NewActor,
  NewToken,
  Page,
  PolicyMode,
  RecordKind,
  RecordOf,
  Seat,
  StreamLine,
  TokenInfo,
  Usage,
  Workspace,
} from '../../contracts/index.js';
import type { SearchOptions, SearchPage } from '../../contracts/search.js';
import type { UsageQuery, UsageReport } from '../../contracts/usage-report.js';
import type { ClientOptions } from '../options.js';
import { jsonLines } from './json-lines.js';
import { call, callForJson, type Call } from './transport.js';

interface Paging {
  cursor?: string | null;
  limit?: number;
}

/** One method for each route under `/api/v1`. */
export class HttpApi {
  constructor(protected readonly options: ClientOptions) {}

  me(): Promise<Actor> {
    return this.json({ path: ['me'] });
  }

  createActor(actor: Actor): Promise<NewActor> {
    return this.post(['actors'], actor);
  }

  listActors(): Promise<Actor[]> {
    return this.items(['actors']);
  }

  createToken(actor: string, token: { label?: string } = {}): Promise<NewToken> {
    return this.post(['actors', actor, 'tokens'], token);
  }

  listTokens(actor: string): Promise<TokenInfo[]> {
    return this.items(['actors', actor, 'tokens']);
  }

  async revokeToken(actor: string, tokenId: string): Promise<void> {
    const response = await call(this.options, {
      method: 'DELETE',
      path: ['actors', actor, 'tokens', tokenId],
    });
    await response.body?.cancel();
  }

  /** Signs a browser in as you as soon as it is fetched, so do not send it anywhere: send an invitation. */
  createSignInLink(): Promise<{ url: string; expiresAt: string }> {
    return this.post(['sign-in-links'], {});
  }

  /** Adds a person, by default as a member. For admins. */
  invite(person: { id: string; role?: Actor['role'] }): Promise<Invitation> {
    return this.post(['invitations'], person);
  }

  /** For another device of yours or, as an admin, of anyone's. */
  inviteDevice(actor: string): Promise<Invitation> {
    return this.post(['actors', actor, 'invitations'], {});
  }

  /** Says whom an invitation would sign in. The code is what follows the `#` of its link. */
  lookUpInvitation(code: string): Promise<Actor> {
    return this.post(['invitations', 'look-up'], { code });
  }

  /** Signs in the browser that calls it, and uses the invitation up. */
  acceptInvitation(code: string): Promise<Actor> {
    return this.post(['invitations', 'accept'], { code });
  }

  /** Ends the session of the browser that calls it. */
  async signOut(): Promise<void> {
    await this.post(['sign-out'], {});
  }

  listHosts(): Promise<HostInfo[]> {
    return this.items(['hosts']);
  }

  /** For one that is away. It is listed again if it joins. */
  forgetHost(id: string): Promise<HostInfo> {
    return this.json({ method: 'DELETE', path: ['hosts', id] });
  }

  /** It is given no new work until it restarts. It is safe to stop once `working` is 0. */
  drainHost(id: string): Promise<HostInfo> {
    return this.json({ method: 'PUT', path: ['hosts', id, 'drain'] });
  }

  cancelDrain(id: string): Promise<HostInfo> {
    return this.json({ method: 'DELETE', path: ['hosts', id, 'drain'] });
  }

  listSeats(): Promise<Seat[]> {
    return this.items(['seats']);
  }

  listWorkspaces(): Promise<Workspace[]> {
    return this.items(['workspaces']);
  }

  createConversation(start: {
    seat: string;
    workspace: string;
    title?: string;
    isolation?: Isolation;
  }): Promise<CatalogueItem> {
    return this.post(['conversations'], start);
  }

  listConversations(
    query: Paging & { archived?: boolean } = {},
  ): Promise<{ items: CatalogueItem[]; nextCursor: string | null }> {
    return this.json({ path: ['conversations'], query: { ...query } });
  }

  getConversation(conversation: string): Promise<CatalogueItem> {
    return this.json({ path: ['conversations', conversation] });
  }

  updateConversation(
    conversation: string,
    changes: { title?: string; archived?: boolean },
  ): Promise<CatalogueItem> {
    return this.json({ method: 'PATCH', path: ['conversations', conversation], body: changes });
  }

  createGrant(
    conversation: string,
    grant: { actor: string; capabilities: readonly Capability[]; expiresAt: string },
  ): Promise<Grant> {
    return this.post(['conversations', conversation, 'grants'], grant);
  }

  listGrants(conversation: string): Promise<Grant[]> {
    return this.items(['conversations', conversation, 'grants']);
  }

  revokeGrant(conversation: string, grant: string): Promise<Grant> {
    return this.json({ method: 'DELETE', path: ['conversations', conversation, 'grants', grant] });
  }

  getPage(conversation: string, paging: Paging & { branch?: string } = {}): Promise<Page> {
    return this.json({ path: ['conversations', conversation, 'page'], query: { ...paging } });
  }

  getUsage(conversation: string): Promise<Usage> {
    return this.json({ path: ['conversations', conversation, 'usage'] });
  }

  /** Any text is a valid query. The hits come newest first. */
  search(text: string, options: SearchOptions = {}): Promise<SearchPage> {
    return this.json({ path: ['search'], query: { q: text, ...options } });
  }

  getUsageReport(query: UsageQuery = {}): Promise<UsageReport> {
    return this.json({ path: ['usage'], query: { ...query } });
  }

  async getAttachment(conversation: string, upload: string): Promise<Uint8Array> {
    const path = ['conversations', conversation, 'attachments', upload];
    const response = await call(this.options, { path });
    return new Uint8Array(await response.arrayBuffer());
  }

  getRecord<K extends RecordKind>(conversation: string, kind: K, id: string): Promise<RecordOf<K>> {
    return this.json({ path: ['conversations', conversation, 'records', kind, id] });
  }

  getPolicy(conversation: string): Promise<ConversationPolicy> {
    return this.json({ path: ['conversations', conversation, 'policy'] });
  }

  /** For the controller. It holds from the next tool call, and waiting prompts stay queued. */
  switchPolicy(conversation: string, mode: PolicyMode): Promise<ConversationPolicy> {
    return this.json({ method: 'PUT', path: ['conversations', conversation, 'policy'], body: { mode } });
  }

  /** For the controller. See `holdQueued` and `releaseQueued` of a session. */
  setQueuedHeld(conversation: string, item: string, isHeld: boolean): Promise<RecordOf<'queueItem'>> {
    const path = ['conversations', conversation, 'queue', item, 'hold'];
    return this.json({ method: isHeld ? 'PUT' : 'DELETE', path });
  }

  /** For the controller, while the agent is idle. Resolves once the summary is in the history. */
  compact(conversation: string): Promise<Binding> {
    return this.post(['conversations', conversation, 'compaction'], {});
  }

  /** A force-stop that needs no session, and works even while the server cannot write its log. */
  emergencyStop(conversation: string, options: { takeOver?: boolean } = {}): Promise<EmergencyStop> {
    return this.post(['conversations', conversation, 'emergency-stop'], options);
  }

  /** Ends an uncertain stop on the controller's word that the agent's processes are gone. */
  attestStopped(conversation: string, statement: string): Promise<Binding> {
    return this.post(['conversations', conversation, 'attestation'], { statement });
  }

  /** Lets the next recover start without the harness's own history. */
  resetNativeSession(conversation: string): Promise<Binding> {
    return this.post(['conversations', conversation, 'native-session-reset'], {});
  }

  async *readStream(name: string, query: { after?: number } = {}): AsyncGenerator<StreamLine> {
    yield* jsonLines<StreamLine>(await call(this.options, { path: ['streams', name], query }));
  }

  private json<Answer>(request: Call): Promise<Answer> {
    return callForJson(this.options, request);
  }

  private post<Answer>(path: string[], body: object): Promise<Answer> {
    return this.json({ method: 'POST', path, body });
  }

  private async items<Item>(path: string[]): Promise<Item[]> {
    return (await this.json<{ items: Item[] }>({ path })).items;
  }
}
