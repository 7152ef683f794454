import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { FAR_FUTURE } from '../support/stage.js';
import { PRIVATE, type Cast } from './cast.js';

const UPGRADE = {
  connection: 'upgrade',
  upgrade: 'websocket',
  'sec-websocket-version': '13',
  'sec-websocket-key': 'AAAAAAAAAAAAAAAAAAAAAA==',
};

export interface Answer {
  status: number;
  body: string;
}

/** Every route that the server mounted, from its own debug log, which has those that OpenAPI leaves out too. */
export function servedRoutes(log: string): string[] {
  const lines = log.split('\n').filter((line) => line.includes('"Route served"'));
  const routes = lines.flatMap((line) => {
    const { method, route } = JSON.parse(line);
    const methods = [method].flat();
    return (methods.length > 5 ? ['ALL'] : methods).map((one) => `${one} ${route.replace('/api/v1/', '')}`);
  });
  // A HEAD is the GET of the same path.
  return [...new Set(routes.map((route) => route.replace(/^HEAD/, 'GET')))];
}

export function send(url: string, method: string, headers: object, body?: object): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const isUpgrade = method === 'WS';
    request(url, { method: isUpgrade ? 'GET' : method, headers: { ...headers, ...(isUpgrade && UPGRADE) } })
      .on('response', async (response) =>
        resolve({
          status: response.statusCode!,
          body:
            response.headers['content-type'] === 'text/event-stream'
              ? response.destroy() && ''
              : await text(response),
        }),
      )
      .on('upgrade', (_response, socket) => resolve({ status: socket.destroy() && 101, body: '' }))
      .on('error', reject)
      .end(body && JSON.stringify(body));
  });
}

/** Aims a route at what is the owner's. A body is well formed wherever access is decided after it is read. */
export function aim(route: string, cast: Cast): { method: string; path: string; body?: object } {
  const [method, pattern] = route.split(' ') as [string, string];
  const digest = '0'.repeat(64);
  const ids = {
    actors: cast.people.owner.id,
    conversations: cast.conversation,
    imports: cast.imported,
    blobs: digest,
    ...(route.endsWith('/retry') && { tasks: cast.task }),
  };
  const queries = {
    'actors/:id': '?heir=nobody',
    search: `?q=${PRIVATE}`,
    'executions/get': `?id=${cast.execution}`,
    'executions/history': `?id=${cast.execution}`,
    'executions/log': `?id=${cast.execution}`,
    'executions/events': `?id=${cast.execution}`,
  };
  const bodies = {
    'POST conversations/:id/grants': { actor: 'admin', capabilities: [], expiresAt: FAR_FUTURE },
    'PUT conversations/:id/budget': { limitUsd: 5 },
    'POST conversations/:id/prompts': { text: 'Hello' },
    'POST conversations/:id/approvals/:approval': { allow: true, intentDigest: digest },
    'POST conversations/:id/interrupt': {},
    'POST conversations/:id/stop': {},
    'POST reload': {},
    'POST tasks/:id/retry': {},
    'PUT conversations/:id/keeping': { kept: true },
    'PUT conversations/:id/model': {},
    'PUT conversations/:id/policy': { mode: 'ask' },
    'PUT conversations/:id/planning': { planning: false },
    'POST conversations/:id/questions/:question/answer': { answers: [] },
    'POST conversations/:id/allow-rules': { approval: 'x', intentDigest: digest, scope: 'conversation' },
    'POST conversations/:id/comments': { path: 'x', line: 1, side: 'new', quote: '', text: 'x' },
    'POST conversations/:id/review/prompt': { comments: ['x'] },
    'PUT conversations/:id/review/viewed': { path: 'x', fingerprint: 'x', viewed: false },
    'POST conversations/:id/attestation': { statement: 'I looked.' },
    'POST conversations/:id/continuation': { seat: 'claude-code', workspace: 'main' },
    'POST imports/:id/blobs/:name': { offset: 0, base64: 'AAAA' },
    'POST imports/:id/batches': {
      epoch: 9,
      from: 0,
      entries: [],
      files: [],
      read: { rows: 0, digest },
      branch: 'main',
      title: '',
    },
    'POST executions/cancel': { id: cast.execution },
  };
  const path = pattern
    .replace(/([\w-]+)\/:\w+/g, (_, folder) => `${folder}/${ids[folder] ?? 'x'}`)
    .replace(/:\w+|\*/g, 'x');
  return {
    method: method === 'ALL' ? 'PUT' : method,
    path: (path.startsWith('/') ? path : `/api/v1/${path}`) + (queries[pattern] ?? ''),
    body: bodies[route],
  };
}

export function verdictOf({ status, body }: Answer): string {
  // A sign-in that was never begun fails for everyone.
  if (status === 401 && !body.includes('was not begun')) return 'unauthenticated';
  if (status === 403) return 'forbidden';
  if (status === 404 && /no such (conversation|execution|import)/.test(body)) return 'hidden';
  return status >= 500 || status === 429 ? `failed: ${body}` : 'allowed';
}
