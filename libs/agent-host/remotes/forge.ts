import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { DecklogError, nullable, PullRequest } from '../../contracts/index.js';
import { parsedJson } from '../../contracts/json-values.js';
import { isValid } from '../../contracts/validation.js';
import type { ForgeConfig } from '../config/host-config.js';
import { forgeLogin } from '../config/workspace-secrets.js';
import type { HostContext } from '../host-context.js';
import { causeOf } from '../observations/secret-mask.js';

const PATIENCE_MS = 30_000;
const MAX_TITLE_CHARACTERS = 250;
const MAX_BODY_CHARACTERS = 60_000;
const MAX_REASON_CHARACTERS = 500;

const End = Type.Object({ ref: Type.String(), repo: nullable(Type.Object({ id: Type.Integer() })) });
/** What GitHub and Gitea both say of a pull request. */
const Pull = Type.Object({
  number: Type.Integer(),
  html_url: Type.String({ pattern: '^https?://\\S+$' }),
  state: Type.String(),
  merged_at: nullable(Type.String()),
  merge_commit_sha: Type.Optional(nullable(Type.String())),
  head: End,
  base: End,
});
type Pull = Static<typeof Pull>;
const Detail = Type.Partial(
  Type.Object({ message: Type.String(), field: Type.String(), code: Type.String() }),
);
const Complaint = Type.Object({
  message: Type.String(),
  errors: Type.Optional(nullable(Type.Array(Type.Union([Type.String(), Detail])))),
});

type PullRequestState = Omit<PullRequest, 'commit'>;

/** The pull requests of one repository on GitHub or Gitea. Its token goes to that API alone: no redirect is followed. */
export class Forge {
  private readonly name: string;
  private readonly owner: string;
  private readonly pulls: string;

  constructor(
    private readonly config: ForgeConfig,
    private readonly context: Pick<HostContext, 'env' | 'mask'>,
  ) {
    const [, site = '', owner = '', repository] = /^(.*)\/([^/]+)\/([^/]+)$/.exec(config.repository) ?? [];
    this.name = config.kind === 'github' ? 'GitHub' : 'Gitea';
    this.owner = owner;
    this.pulls = `${apiOf(config.kind, site)}/repos/${owner}/${repository}/pulls`;
  }

  requireToken(): string {
    const login = forgeLogin(this.config, this.context.env);
    if (login) return login.password;
    const remedy = `Set it to a token of ${this.name} in the host's environment, and start the host again.`;
    throw new DecklogError('refused', `${this.config.tokenEnv} is not set.`, remedy);
  }

  async read(number: number): Promise<PullRequestState> {
    return stateOf(await this.request(Pull, `/${number}`));
  }

  /** The branch that more work on a pull request is meant for. A fork's own branch is out of reach. */
  async branchOf(number: number): Promise<string> {
    const pull = await this.request(Pull, `/${number}`);
    return isOwn(pull) && pull.state === 'open' ? pull.head.ref : pull.base.ref;
  }

  /** Gives the branch's open pull request if it has one, whose words people may have edited. Otherwise it opens one. */
  async propose(head: string, base: string, message: string): Promise<PullRequestState> {
    // Gitea cannot filter by branch.
    const filter =
      this.config.kind === 'github' ? `&head=${encodeURIComponent(`${this.owner}:${head}`)}` : '';
    for (let page = 1; ; page++) {
      const listed = await this.request(Type.Array(Pull), `?state=open&page=${page}${filter}`);
      const found = listed.find((pull) => isOwn(pull) && pull.head.ref === head);
      if (found) return stateOf(found);
      if (listed.length === 0) break;
    }
    const [subject = '', ...rest] = message.split('\n');
    const title = subject.slice(0, MAX_TITLE_CHARACTERS).toWellFormed();
    const body = rest.join('\n').trim().slice(0, MAX_BODY_CHARACTERS).toWellFormed();
    return stateOf(await this.request(Pull, '', { title, body, head, base }));
  }

  private async request<Schema extends TSchema>(
    schema: Schema,
    path: string,
    body?: object,
  ): Promise<Static<Schema>> {
    const url = new URL(this.pulls + path);
    const headers = {
      authorization: `Bearer ${this.requireToken()}`,
      'user-agent': 'decklog',
      accept: 'application/json',
      ...(this.config.kind === 'github' && {
        accept: 'application/vnd.github+json',
        'x-github-api-version': '2022-11-28',
      }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const { agentFor, parentProxyOf } = await import('../sandbox/relay.js');
    const agent = agentFor(url, parentProxyOf(this.context.env));
    const send = async (): Promise<[number, string]> => {
      const options = {
        method: body ? 'POST' : 'GET',
        headers,
        agent,
        signal: AbortSignal.timeout(PATIENCE_MS),
      };
      const request = (url.protocol === 'https:' ? https : http).request(url, options);
      request.on('error', () => undefined).end(body && JSON.stringify(body));
      const [response] = (await once(request, 'response')) as [http.IncomingMessage];
      return [response.statusCode ?? 0, await text(response)];
    };
    const [status, said] = await send()
      .catch((error: unknown) => {
        throw this.refusal(`could not be reached at ${url.host}`, causeOf(error), 'Try again.');
      })
      .finally(() => agent.destroy());
    const answer = parsedJson(said);
    if (status < 300 && isValid(schema, answer)) return answer;
    throw this.refusal(`answered ${status}`, reasonIn(answer), this.remedyFor(status));
  }

  private refusal(what: string, reason: string, remedy: string | undefined): DecklogError {
    const shown = this.context.mask.text(reason).slice(0, MAX_REASON_CHARACTERS).toWellFormed();
    return new DecklogError(
      'refused',
      `${this.name} ${what}${shown && `: ${shown.replace(/\.$/, '')}`}.`,
      remedy,
    );
  }

  private remedyFor(status: number): string | undefined {
    const { tokenEnv, repository } = this.config;
    if (status === 401) return `The token in ${tokenEnv} is wrong or has expired.`;
    if (status === 403 || status === 404)
      return `Check that the token in ${tokenEnv} may read and write the pull requests of ${repository}.`;
    return status < 400
      ? `Check the forge's kind, and that the repository is still at ${repository}.`
      : undefined;
  }
}

/** GitHub's own sites have their API on a host of its own, and an Enterprise Server under a path. */
export function apiOf(kind: ForgeConfig['kind'], site: string): string {
  if (kind === 'gitea') return `${site}/api/v1`;
  return /^https:\/\/(github|[\w-]+\.ghe)\.com$/.test(site) ? site.replace('//', '//api.') : `${site}/api/v3`;
}

function isOwn({ head, base }: Pull): boolean {
  return head.repo?.id === base.repo?.id;
}

/** GitHub gives an open pull request a merge commit too, as a trial. */
function stateOf({ html_url: url, number, state, merged_at, merge_commit_sha }: Pull): PullRequestState {
  if (merged_at === null) return { url, number, state: state === 'open' ? 'open' : 'closed' };
  return { url, number, state: 'merged', ...(merge_commit_sha && { mergeCommit: merge_commit_sha }) };
}

function reasonIn(answer: unknown): string {
  if (!isValid(Complaint, answer)) return '';
  const { message, errors } = answer as Static<typeof Complaint>;
  const details = (errors ?? []).map((error) =>
    typeof error === 'string'
      ? error
      : (error.message ?? [error.field, error.code].filter(Boolean).join(': ')),
  );
  return [message, ...details].filter(Boolean).join('. ');
}
