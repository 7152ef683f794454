import { DecklogError } from '../../contracts/errors.js';
import type { AnswerOf } from '../../contracts/routes/index.js';
import type { ClientOptions } from '../options.js';
import {
  request,
  requestRaw,
  unreachable,
  type ApiRoute,
  type JsonRoute,
  type PartsOf,
} from './transport.js';

/** `request` reaches any route. The methods of the classes that extend this are short ways to call it. */
export class RouteApi {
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

  /** An answer that breaks off counts as an outage. */
  protected async *streamed<Piece>(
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

export function items<Item>(answer: { items: Item[] }): Item[] {
  return answer.items;
}

export function keyed(key: string | undefined): Record<string, string> {
  return key === undefined ? {} : { 'idempotency-key': key };
}

export function nothing(): void {}
