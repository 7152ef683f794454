import { createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import { canonicalJson, digestOf } from '../../contracts/digest.js';
import type { ExportedEvent, SignedCheckpoint } from '../../contracts/index.js';
import type { DisclosedEvent } from '../disclosed-stream.js';

export function lineOf(event: DisclosedEvent): ExportedEvent {
  const { id, stream, revision, type, data, metadata, withheld } = event;
  const identified = { id, ...metadata } as ExportedEvent['metadata'];
  return { stream, revision, type, data, metadata: identified, ...(withheld && { withheld }) };
}

/** A whole stream, and then the checkpoint that vouches for its end and for each masked copy. */
export async function* exportStream(
  events: AsyncIterable<DisclosedEvent> | Iterable<DisclosedEvent>,
  exportedBy: string,
  key: KeyObject,
): AsyncGenerator<ExportedEvent | SignedCheckpoint> {
  const withheld: SignedCheckpoint['checkpoint']['withheld'] = [];
  const exportedAt = new Date().toISOString();
  let last: DisclosedEvent | undefined;
  for await (const event of events) {
    if (event.withheld) withheld.push({ revision: event.revision, digest: digestOf(event.data) });
    last = event;
    yield lineOf(event);
  }
  if (!last) throw new Error('An empty stream has no checkpoint.');
  const point = { stream: last.stream, revision: last.revision, hash: last.metadata.hash };
  yield signCheckpoint({ format: 1, ...point, exportedAt, exportedBy, withheld }, key);
}

/** Keeps a signature from standing for anything but a checkpoint. */
const PURPOSE = 'decklog-checkpoint\n';

type Checkpoint = SignedCheckpoint['checkpoint'];

/** The 32 bytes of an Ed25519 public key, in hex. */
export function publicKeyOf(key: KeyObject): string {
  return Buffer.from(key.export({ format: 'jwk' }).x ?? '', 'base64url').toString('hex');
}

export function signCheckpoint(checkpoint: Checkpoint, key: KeyObject): SignedCheckpoint {
  const signature = sign(null, signedBytes(checkpoint), key).toString('hex');
  return { checkpoint, publicKey: publicKeyOf(key), signature };
}

/** Says why a checkpoint is not to be believed, or nothing if it is. */
export function checkpointFault(
  { checkpoint, publicKey, signature }: SignedCheckpoint,
  trustedKey = publicKey,
): string | undefined {
  if (publicKey !== trustedKey) return `The checkpoint is signed by another key: ${publicKey}.`;
  const x = Buffer.from(publicKey, 'hex').toString('base64url');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'Ed25519', x } });
  if (verify(null, signedBytes(checkpoint), key, Buffer.from(signature, 'hex'))) return undefined;
  return 'The checkpoint was changed: its signature does not fit it.';
}

function signedBytes(checkpoint: Checkpoint): Buffer {
  return Buffer.from(PURPOSE + canonicalJson(checkpoint));
}
