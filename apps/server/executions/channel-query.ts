import { DecklogError, requireExecutionId } from '../../../libs/contracts/index.js';

export const MAX_CHANNEL_EXECUTIONS = 100;

/** For each execution that `/events?…` names, the sequence to go on after. Empty asks for all that happens from now. */
export function cursorsOf(url = ''): Map<string, number> {
  const query = new URL(url, 'http://decklog.invalid').searchParams;
  const unknown = [...query.keys()].find((name) => name !== 'execution' && name !== 'after');
  if (unknown !== undefined) throw invalid(`${unknown} is not a parameter of /events.`);
  const ids = query.getAll('execution').map(requireExecutionId);
  const afters = query.getAll('after');
  if (ids.length > MAX_CHANNEL_EXECUTIONS)
    throw invalid(`A socket follows at most ${MAX_CHANNEL_EXECUTIONS} executions.`);
  if (!afters.every((after) => /^\d{1,15}$/.test(after))) throw invalid('after must be a whole number.');
  if (afters.length > 1 && afters.length !== ids.length)
    throw invalid('after must be given once, or once for each execution.');
  return new Map(ids.map((id, index) => [id, Number(afters[index] ?? afters[0] ?? 0)]));
}

function invalid(message: string): DecklogError {
  return new DecklogError('invalid_input', message, 'Use /events?execution=ID&after=SEQUENCE.');
}
