import { stringify } from 'csv-stringify/sync';
import type { AuditEntry } from '../../contracts/index.js';
import { shortened } from '../shortened.js';

/** Excel holds 32,767. It spills a longer cell into the next row, where the rest could begin with a formula. */
const MAX_CELL_LENGTH = 32_000;

const COLUMNS: (keyof AuditEntry)[] = [
  'at',
  'actor',
  'action',
  'workspace',
  'detail',
  'rule',
  'outcome',
  'promptedBy',
  'prompt',
  'stream',
  'revision',
];

/** RFC 4180, with the byte order mark by which Excel knows UTF-8. No cell is taken for a formula. */
export async function* csvOf(pages: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  yield stringify([COLUMNS], { bom: true, record_delimiter: 'windows' });
  for await (const entries of pages) {
    yield stringify(entries, {
      columns: COLUMNS,
      record_delimiter: 'windows',
      quoted_string: true,
      escape_formulas: true,
      cast: { string: (text) => shortened(text, MAX_CELL_LENGTH) },
    });
  }
}
