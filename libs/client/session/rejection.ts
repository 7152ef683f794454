import { DecklogError } from '../../contracts/errors.js';
import type { Receipt, RecordKind, RecordOf, Reply } from '../../contracts/index.js';
import { REASONS, type ReasonCode } from '../../contracts/reason-codes.js';

const SENTENCES: Partial<Record<string, string>> = {
  ...REASONS,
  'start-failed': "The agent did not start. See the conversation's latest notice.",
};

/** A request that the server understood and turned down, or could not carry out. */
export class RejectedError extends DecklogError {
  override readonly name: string = 'RejectedError';
  /** A newer server may give a code that this client does not list. */
  readonly reasonCode: ReasonCode | (string & {});

  constructor(readonly receipt: Receipt) {
    const reasonCode = receipt.reasonCode ?? receipt.state;
    super('refused', SENTENCES[reasonCode] ?? `The request did not succeed: ${reasonCode}.`);
    this.reasonCode = reasonCode;
  }
}

export function requireAccepted(reply: Reply): Reply {
  if (reply.receipt.state === 'rejected') throw new RejectedError(reply.receipt);
  return reply;
}

export function recordIn<K extends RecordKind>(
  reply: Reply,
  kind: K,
  matches: (record: RecordOf<K>) => boolean = () => true,
): RecordOf<K> {
  const record = reply.records.filter((other): other is RecordOf<K> => other.kind === kind).find(matches);
  if (!record) throw new DecklogError('internal', `The server's reply has no ${kind} record.`);
  return record;
}
