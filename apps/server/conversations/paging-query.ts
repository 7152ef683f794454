import { MAX_PAGE_ITEMS } from '../../../libs/contracts/index.js';
import { DEFAULT_PAGE_ENTRIES } from '../../../libs/conversations/index.js';
import { IntegerParameter, TextField } from '../http/field-rules.js';

export class PagingQuery {
  /** Empty, like absent, asks for the first page. */
  @TextField(0, 1024, { optional: true }) cursor = '';
  @IntegerParameter(1, MAX_PAGE_ITEMS) limit: number = DEFAULT_PAGE_ENTRIES;
}
