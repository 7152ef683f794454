import { ExportedEvent, SignedCheckpoint } from '../../contracts/audit.js';
import { canonicalJson } from '../../contracts/digest.js';
import { requireValid } from '../../contracts/validation.js';

const JSON_STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/gs;

/** A line of a file, with its value if it is a JSON object. */
export type FileLine = { number: number; text: string } & ({ value: object } | { problem: string });

export type ExportLine =
  | { kind: 'event'; event: ExportedEvent }
  | { kind: 'checkpoint'; signed: SignedCheckpoint }
  | { kind: 'damaged'; problem: string; meantAs: 'event' | 'checkpoint' };

export function readExportLine(line: FileLine): ExportLine {
  const isCheckpoint = 'value' in line ? 'checkpoint' in line.value : line.text.startsWith('{"checkpoint"');
  const damaged = (problem: string): ExportLine => ({
    kind: 'damaged',
    problem,
    meantAs: isCheckpoint ? 'checkpoint' : 'event',
  });
  if ('problem' in line) return damaged(`the line ${line.problem}`);
  try {
    // Parsers differ on which of two equal names counts, so a reader could be shown what was not checked.
    if (countNames(line.text) !== countNames(canonicalJson(line.value))) return damaged('a name is repeated');
    return isCheckpoint
      ? { kind: 'checkpoint', signed: requireValid(SignedCheckpoint, line.value, 'line') }
      : { kind: 'event', event: requireValid(ExportedEvent, line.value, 'line') };
  } catch (error) {
    // Besides a wrong shape, this is a number too large or a value too deep to have a canonical form.
    return damaged((error as Error).message);
  }
}

function countNames(json: string): number {
  return json.replace(JSON_STRINGS, '').split(':').length - 1;
}
