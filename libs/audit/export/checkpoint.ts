import { createPublicKey, sign, verify, type KeyObject } from 'node:crypto';
import type { SignedCheckpoint } from '../../contracts/audit.js';
import { canonicalJson } from '../../contracts/digest.js';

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
