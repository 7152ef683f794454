import { readFileSync } from 'node:fs';
import { ServerProcess } from '../../support/server-process.js';
import { eventsIn } from './log-file.js';

/** What a server answered on a kept log. A later one must say all of it, and may say more. */
export interface Readings {
  /** Issued in that log, and good for nothing else. */
  guestToken: string;
  /** By `READER PATH`. */
  answers: Record<string, unknown>;
}

/** These depend on the server that answers, or on when. */
const PASSING = ['nextCursor', 'cursor', 'currentView'];

export function serverOn(log: string): Promise<ServerProcess> {
  return ServerProcess.start({ logFile: readFileSync(log), flags: ['--no-host', '--no-worker'] });
}

export async function takeReadings(
  server: ServerProcess,
  log: string,
  guestToken: string,
): Promise<Readings> {
  const answers: Readings['answers'] = {};
  for (const question of questionsAbout(log)) answers[question] = await ask(server, guestToken, question);
  return { guestToken, answers };
}

export async function ask(server: ServerProcess, guestToken: string, question: string): Promise<unknown> {
  const [reader, path] = question.split(' ');
  const headers = { authorization: `Bearer ${reader === 'guest' ? guestToken : server.adminToken}` };
  const response = await fetch(`${server.url}/api/v1/${path}`, { headers });
  const text = await response.text();
  if (!response.ok) throw new Error(`${question} was answered with ${response.status}: ${text}`);
  if (!response.headers.get('content-type')?.startsWith('application/json')) return text;
  const answer = JSON.parse(text, (name, value) => (PASSING.includes(name) ? undefined : value));
  // Up to 0.1.1 the audit log left out a task's refused results, which its docs promised.
  if (path.startsWith('audit/log'))
    answer.items = answer.items.filter(
      ({ action, stream }) => action !== 'refusal' || !stream.startsWith('task-'),
    );
  return answer;
}

function questionsAbout(log: string): string[] {
  const events = eventsIn(log);
  const idsOf = (category: string): string[] =>
    events
      .filter(({ stream, revision }) => revision === 0 && stream.startsWith(`${category}-`))
      .map(({ stream }) => stream.slice(category.length + 1));
  const daysAgo = (days: number): string => new Date(Date.now() - days * 86_400_000).toISOString();
  const attached = events.find(({ type }) => type === 'attachments-delivered')!.stream;
  const paths = [
    `audit/log?limit=500&until=${events.at(-1)!.at}`,
    `usage?from=${daysAgo(7).slice(0, 10)}&to=${daysAgo(0).slice(0, 10)}&timeZone=UTC`,
    ...['actors', 'attention', 'withholdings', 'capabilities/build', 'conversations'],
    ...idsOf('conversation').flatMap((id) =>
      ['page', 'grants', 'usage'].map((part) => `conversations/${id}/${part}`),
    ),
    ...events
      .filter(({ stream, type }) => stream === attached && type === 'upload-staged')
      .map(({ data }) => `${attached.replace('-', 's/')}/attachments/${JSON.parse(data).upload}`),
    ...idsOf('task').map((id) => `tasks/${id}`),
    ...idsOf('execution').flatMap((id) => [`executions/get?id=${id}`, `executions/events?id=${id}`]),
  ];
  return [...paths.map((path) => `admin ${path}`), 'guest me', 'guest conversations'];
}
