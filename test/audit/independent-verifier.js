// Follows "The export format" in docs/event-log.md, and shares no code or library with Decklog. Its numbers are that page's rules.
import { createHash, createPublicKey, verify } from 'node:crypto';

/** What stands before the 32 bytes of an Ed25519 key in DER (RFC 8410). */
const DER_PREFIX = '302a300506032b6570032100';

const sha256 = (text) => createHash('sha256').update(text, 'utf8').digest('hex');

function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${canonical(value[name])}`).join(',')}}`;
}

/** The number of the first rule that the export breaks, or null if it is sound. */
export function brokenRule(text, trustedKey) {
  const lines = text.replace(/^\ufeff/, '').split('\n');
  const events = lines.filter((line) => line.trim() !== '').map((line) => JSON.parse(line));
  const { checkpoint, publicKey, signature } = events.pop();

  if (!checkpoint || publicKey !== trustedKey) return 1;
  const key = createPublicKey({
    key: Buffer.from(DER_PREFIX + publicKey, 'hex'),
    format: 'der',
    type: 'spki',
  });
  const signed = Buffer.from(`decklog-checkpoint\n${canonical(checkpoint)}`, 'utf8');
  if (!verify(null, signed, key, Buffer.from(signature, 'hex'))) return 1;

  let previous = null;
  for (const [index, { stream, revision, type, data, metadata, withheld }] of events.entries()) {
    const { salt, hash, ...envelope } = metadata;
    if (stream !== checkpoint.stream || revision !== index) return 2;
    if (metadata.previous !== previous) return 3;
    if (hash !== sha256(canonical({ ...envelope, stream, revision, type }))) return 4;
    if (!withheld && metadata.payloadDigest !== sha256(salt + canonical(data))) return 5;
    const vouched = checkpoint.withheld.find((item) => item.revision === revision);
    if (withheld && (salt !== undefined || vouched?.digest !== sha256(canonical(data)))) return 6;
    previous = hash;
  }
  return events.length - 1 === checkpoint.revision && previous === checkpoint.hash ? null : 7;
}
