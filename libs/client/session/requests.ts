import { bytesToHex, randomBytes } from '@noble/hashes/utils';
import { distinctUntilChanged, filter, map, startWith, takeWhile, type Observable } from 'rxjs';
import { DecklogError } from '../../contracts/errors.js';
import type { Command, Receipt, RecordKind, RecordOf, Reply, Target } from '../../contracts/index.js';
import { REASONS, type ReasonCode } from '../../contracts/reason-codes.js';
import type { ConversationFeed } from './conversation-feed.js';
import { isUnderWay } from './state.js';

export interface RequestOptions {
  /** Give the id of an earlier request to repeat it. */
  id?: string;
  target?: Target;
}

/** A request whose receipt moves on after the reply. */
export interface Tracked {
  reply: Reply;
  receipt(): Receipt;
  receipt$: Observable<Receipt>;
  /** Resolves with the last receipt, once the session shows all that the request did. */
  end(): Promise<Receipt>;
}

export async function request(
  feed: ConversationFeed,
  command: Command,
  // `crypto.randomUUID` is missing from pages that are served over plain HTTP.
  { id = bytesToHex(randomBytes(16)), target }: RequestOptions = {},
): Promise<Reply> {
  return feed.submit({ id, target: target ?? currentTarget(feed), command });
}

export async function perform(feed: ConversationFeed, command: Command): Promise<Reply> {
  const reply = await request(feed, command);
  if (reply.receipt.state === 'rejected') throw new RejectedError(reply.receipt);
  return reply;
}

export async function track(feed: ConversationFeed, command: Command): Promise<Tracked> {
  const reply = await perform(feed, command);
  const stored = (): Receipt | null => feed.records.get('receipt', reply.receipt.request);
  const receipt = (): Receipt => stored() ?? reply.receipt;
  return {
    reply,
    receipt,
    receipt$: feed.states.pipe(
      startWith(null),
      map(stored),
      filter(Boolean),
      distinctUntilChanged((earlier, later) => earlier.revision === later.revision),
      takeWhile<Receipt>(isUnderWay, true),
    ),
    end: async () => {
      await feed.until(() => !isUnderWay(stored() ?? forgotten()));
      const last = receipt();
      // Records and events of the same decision may follow the receipt. The reply to a repeat follows them all.
      await request(feed, command, { id: reply.clientRequest }).catch(() => undefined);
      return last;
    },
  };
}

function forgotten(): never {
  throw new DecklogError('conflict', "The server's log was replaced, and the request's end is unknown.");
}

function currentTarget({ state, conversation }: ConversationFeed): Target {
  if (state.binding) {
    const { branch, execution, controllerGeneration } = state.binding;
    return { conversation, branch, execution, controllerGeneration };
  }
  if (state.view) return state.view.target;
  throw new DecklogError('internal', 'The server has sent neither a binding nor a view.');
}

const SENTENCES: Partial<Record<string, string>> = {
  ...REASONS,
  'start-failed': "The agent did not start. See the conversation's latest notice.",
};

/** A request that the server understood and turned down, or could not carry out. */
export class RejectedError extends DecklogError {
  override readonly name: string = 'RejectedError';
  /** A newer server may give a code that this client does not list. */
  override readonly reasonCode: ReasonCode | (string & {});

  constructor(readonly receipt: Receipt) {
    const reasonCode = receipt.reasonCode ?? receipt.state;
    super('refused', SENTENCES[reasonCode] ?? `The request did not succeed: ${reasonCode}.`);
    this.reasonCode = reasonCode;
  }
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
