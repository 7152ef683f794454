import { bytesToHex, randomBytes } from '@noble/hashes/utils';
import { distinctUntilChanged, filter, map, startWith, takeWhile, type Observable } from 'rxjs';
import { DecklogError } from '../../contracts/errors.js';
import type { Command, Receipt, Reply, Target } from '../../contracts/index.js';
import type { Attachment } from './attachment.js';
import { isUnderWay } from './receipts.js';
import { requireAccepted } from './rejection.js';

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
  attachment: Attachment,
  command: Command,
  // `crypto.randomUUID` is missing from pages that are served over plain HTTP.
  { id = bytesToHex(randomBytes(16)), target }: RequestOptions = {},
): Promise<Reply> {
  return attachment.submit({ id, target: target ?? currentTarget(attachment), command });
}

export async function perform(attachment: Attachment, command: Command): Promise<Reply> {
  return requireAccepted(await request(attachment, command));
}

export async function track(attachment: Attachment, command: Command): Promise<Tracked> {
  const reply = await perform(attachment, command);
  const stored = (): Receipt | null => attachment.latest('receipt', reply.receipt.request);
  const receipt = (): Receipt => stored() ?? reply.receipt;
  return {
    reply,
    receipt,
    receipt$: attachment.state$.pipe(
      startWith(null),
      map(stored),
      filter(Boolean),
      distinctUntilChanged((earlier, later) => earlier.revision === later.revision),
      takeWhile(isUnderWay, true),
    ),
    end: async () => {
      await attachment.until(() => !isUnderWay(stored() ?? forgotten()));
      const last = receipt();
      // Records and events of the same decision may follow the receipt. The reply to a repeat follows them all.
      await request(attachment, command, { id: reply.clientRequest }).catch(() => undefined);
      return last;
    },
  };
}

function forgotten(): never {
  throw new DecklogError('conflict', "The server's log was replaced, and the request's end is unknown.");
}

function currentTarget({ state, conversation }: Attachment): Target {
  if (state.binding) {
    const { branch, execution, controllerGeneration } = state.binding;
    return { conversation, branch, execution, controllerGeneration };
  }
  if (state.view) return state.view.target;
  throw new DecklogError('internal', 'The server has sent neither a binding nor a view.');
}
