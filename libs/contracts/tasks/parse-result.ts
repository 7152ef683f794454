import { Type } from '@sinclair/typebox';
import { DecklogError } from '../errors.js';
import { requireValid } from '../validation.js';
import { RESULT_LIMITS, RESULT_RULES, ResultFields, type Result } from './result.js';
import { parseStrictJson } from './strict-json.js';
import { requireLines, requireOneLine } from './text.js';

const RULES = RESULT_RULES.map((rule) => Type.Unsafe(rule));
/** Takes apart what the `date-time` format has accepted. */
const TIMESTAMP = /^(.{10}).(\d\d:\d\d):([\d.]+)(?:z|([+-]\d\d):?(\d\d)?)$/is;

/** Holds a document to result-v1, and to the rules that a schema cannot state. Each error names its field. */
export function parseResult(text: string): Result {
  const result = requireValid(ResultFields, parseStrictJson(text, 'result'), 'result');
  requireRules(result);
  requireCleanText(result);
  if (isBefore(result.finished, result.started))
    throw new DecklogError('invalid_input', 'result.finished is before result.started');
  return result;
}

function requireRules(result: Result): void {
  for (const rule of RULES) {
    try {
      requireValid(rule, result, 'result');
    } catch (cause) {
      throw new DecklogError('invalid_input', `result.${String(rule.description)}`, undefined, { cause });
    }
  }
}

function requireCleanText({ summary = '', detail = '', checks = [], model, error }: Result): void {
  requireOneLine('result.summary', summary);
  requireLines('result.detail', detail, RESULT_LIMITS.detail);
  for (const [index, { command, output = '', repo = '', sha = '' }] of checks.entries()) {
    requireOneLine(`result.checks.${index}.command`, command, RESULT_LIMITS.command);
    requireLines(`result.checks.${index}.output`, output, RESULT_LIMITS.output);
    requireOneLine(`result.checks.${index}.repo`, repo);
    requireOneLine(`result.checks.${index}.sha`, sha);
  }
  for (const [field, text] of Object.entries(model ?? {})) requireOneLine(`result.model.${field}`, text);
  requireOneLine('result.error.message', error?.message ?? '', RESULT_LIMITS.message);
}

function isBefore(first: string, second: string): boolean {
  const [one, other] = [instantOf(first), instantOf(second)];
  return one.minute === other.minute ? one.seconds < other.seconds : one.minute < other.minute;
}

/** Seconds are kept apart, since a `Date` has neither leap seconds nor anything finer than a millisecond. */
function instantOf(timestamp: string): { minute: number; seconds: number } {
  const [, day = '', minute = '', seconds, hours = '+00', minutes = '00'] = TIMESTAMP.exec(timestamp) ?? [];
  return { minute: Date.parse(`${day}T${minute}:00${hours}:${minutes}`), seconds: Number(seconds) };
}
