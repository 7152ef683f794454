import type { Receipt } from '../../contracts/index.js';
import { callForJson } from '../http/transport.js';
import type { ClientOptions } from '../options.js';

const UNDER_WAY: Receipt['state'][] = ['admitted', 'queued', 'dispatched', 'acknowledged', 'working'];

export function isUnderWay({ state }: Receipt): boolean {
  return UNDER_WAY.includes(state);
}

/** The present form of those that were under way. */
export function refreshReceipts(options: ClientOptions, known: Receipt[]): Promise<Receipt[]> {
  const fetchAgain = ({ target, id }: Receipt): Promise<Receipt> =>
    callForJson(options, { path: ['conversations', target.conversation, 'records', 'receipt', id] });
  return Promise.all(known.filter(isUnderWay).map(fetchAgain));
}
