import {
  ExecutionHistory,
  ExecutionList,
  ExecutionView,
  CancelAnswer,
  newExecutionId,
  ReportAnswer,
} from '../../libs/contracts/index.js';
import { requireValid } from '../../libs/contracts/validation.js';

const ANSWERS = {
  '': ExecutionList,
  '/report': ReportAnswer,
  '/get': ExecutionView,
  '/start': ExecutionView,
  '/events': ExecutionHistory,
  '/cancel': CancelAnswer,
};

export const body = (type: string, data?: object) => ({ type: `execution.${type}`, ...(data && { data }) });
export const created = body('created', { capability: 'build', title: 'Build', input: null });
export const started = body('started');
export const line = (message: string) => body('log', { stream: 'stdout', message });
export const completed = (output: unknown = null) => body('completed', { output });
export const timeOf = (second: number) => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString();

export interface Caller {
  url: string;
  token?: string;
}

/** Calls a route under /api/v1/executions, and checks a success against its schema. */
export async function call({ url, token }: Caller, route: string, json?: unknown, headers = {}) {
  const response = await fetch(`${url}/api/v1/executions${route}`, {
    method: json === undefined ? 'GET' : 'POST',
    headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    body: JSON.stringify(json),
  });
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  const answer: any = await response.json();
  const schema = ANSWERS[route.split('?')[0] as keyof typeof ANSWERS];
  if (response.ok && schema) requireValid(schema, answer, route);
  return { status: response.status, ...answer };
}

/** A reporter that numbers its events as it is told to. An event's time is its sequence, in seconds. */
export function reporting(caller: Caller, heading = {}, headers = {}) {
  const id = newExecutionId();
  const send = (first = 1, bodies: object[] = [], changes = {}) => {
    const events = bodies.map((one, index) => {
      const sequence = first + index;
      return {
        schema_version: '1',
        event_id: `${id}#${sequence}`,
        execution_id: id,
        sequence,
        timestamp: timeOf(sequence),
        ...one,
      };
    });
    const report = {
      id,
      capability: 'build',
      title: 'Build',
      pid: 7,
      cancellable: true,
      events,
      ...heading,
      ...changes,
    };
    return call(caller, '/report', report, headers);
  };
  return {
    id,
    send,
    view: () => call(caller, `/get?id=${id}`),
    history: (query = '') => call(caller, `/events?id=${id}${query}`),
    cancel: () => call(caller, '/cancel', { id }),
  };
}
