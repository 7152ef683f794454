import { generateKeyPairSync } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { verifyExport } from '../../libs/audit/export/verify-export.js';
import { exportStream, publicKeyOf, signCheckpoint } from '../../libs/audit/export/signed-export.js';
import { EMPTY_CHAIN, hashOf, seal } from '../../libs/event-log/index.js';
import { readJsonLines } from '../../libs/agent-host/json-lines.js';
import { brokenRule } from './independent-verifier.js';

const STREAM = 'task-1';
const MASKED = 4;
const PROVENANCE = { at: '2026-03-17T09:30:00.000Z', actor: 'admin', causation: 'c', correlation: 'c' };
const { privateKey } = generateKeyPairSync('ed25519');
const trusted = publicKeyOf(privateKey);
let lines;

/** Six events, of which one is withheld, and their checkpoint. */
async function exported(stream = STREAM) {
  const awkward = { é: '😀\u2028\ud83d":', '😀': [1e21, 0.1, null], '\uff5e': {}, 10: true, 9: '\x7f' };
  const payloads = [0, 1, 2, 3, 4, 5].map((n) => ({ type: 'noted', schemaVersion: 1, data: { n, awkward } }));
  const events = seal(stream, EMPTY_CHAIN, payloads, PROVENANCE).events.map((event, revision) => {
    const unsalted = { ...event.metadata, salt: undefined };
    const masked = revision === MASKED && { data: { n: '[withheld]' }, metadata: unsalted, withheld: true };
    return { ...event, stream, revision, position: revision, withheld: false, ...masked };
  });
  return Readable.from(exportStream(events, 'admin', privateKey)).toArray();
}

const fileOf = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const verify = (file, key = trusted) => verifyExport(readJsonLines(Readable.from([Buffer.from(file)])), key);
const altered = (index, changes, metadata = {}) =>
  lines.with(index, { ...lines[index], ...changes, metadata: { ...lines[index].metadata, ...metadata } });

function resealed(index) {
  const { stream, revision, type, metadata } = lines[index];
  const envelope = { ...metadata, actor: 'another', salt: undefined, hash: undefined };
  return altered(index, {}, { actor: 'another', hash: hashOf({ ...envelope, stream, revision, type }) });
}

beforeAll(async () => void (lines = await exported()));

it('passes an export, also as an editor saves it, and so does a verifier that knows only the docs', async () => {
  const reordered = lines.map((line) => Object.fromEntries(Object.entries(line).reverse()));
  for (const file of [fileOf(lines), `\ufeff${fileOf(reordered).replaceAll('\n', ' \r\n\r\n')}`]) {
    expect(await verify(file)).toMatchObject({ ok: true, checkpoint: { revision: 5 } });
    expect(brokenRule(file, trusted)).toBeNull();
  }
});

it.each([
  ['a changed payload', () => altered(2, { data: { n: 9 } }), 'changed', 2, 5],
  ['a changed actor', () => altered(2, {}, { actor: 'another' }), 'changed', 2, 4],
  ['a changed revision', () => altered(2, { revision: 7 }), 'changed', 2, 2],
  ['a changed event with a new hash', () => resealed(2), 'changed', 2, 3],
  ['a changed last event with a new hash', () => resealed(5), 'changed', null, 7],
  [
    'a type that hides behind one in the metadata',
    () => altered(2, { type: 'x' }, { type: 'noted' }),
    'changed',
    2,
    4,
  ],
  ['a changed masked copy', () => altered(MASKED, { data: {} }), 'changed', MASKED, 6],
  [
    'a payload passed off as withheld',
    () => altered(1, { data: {}, withheld: true }, { salt: undefined }).toSpliced(3, 1),
    'changed',
    1,
    6,
  ],
  ['a dropped event', () => lines.toSpliced(2, 1), 'dropped', 2, 2],
  ['a dropped first event', () => lines.slice(1), 'dropped', 0, 2],
  ['two swapped events', () => lines.with(2, lines[3]).with(3, lines[2]), 'reordered', 2, 2],
  ['a repeated event', () => lines.toSpliced(3, 0, lines[2]), 'added', 2, 2],
  ['a line after the checkpoint', () => [...lines, lines[0]], 'added', null, 1],
  ['a lost end', () => lines.slice(0, 3), 'cut-off', 3, 1],
  ['a lost end with the checkpoint kept', () => lines.toSpliced(3, 3), 'cut-off', 3, 7],
  [
    'a checkpoint moved back',
    () => [
      lines[0],
      { ...lines[6], checkpoint: { ...lines[6].checkpoint, revision: 0, hash: lines[0].metadata.hash } },
    ],
    'signature',
    null,
    1,
  ],
  [
    'another key',
    () => lines.with(6, signCheckpoint(lines[6].checkpoint, generateKeyPairSync('ed25519').privateKey)),
    'signature',
    null,
    1,
  ],
])('finds %s', async (_what, tampered, kind, revision, rule) => {
  const file = fileOf(tampered());
  expect(await verify(file)).toMatchObject({ ok: false, kind, revision });
  expect(brokenRule(file, trusted)).toBe(rule);
});

it("refuses a repeated name, another stream's checkpoint, a torn line, an endless number and an empty file", async () => {
  const file = fileOf(lines);
  const twice = file.replace('"data":{"n":1,', '"data":{"n":"a lie","n":1,');
  expect(await verify(twice)).toMatchObject({ kind: 'changed', revision: 1, line: 2 });
  expect(await verify(fileOf(lines.with(6, (await exported('task-2'))[6])))).toMatchObject({
    kind: 'signature',
  });
  expect(await verify(fileOf(lines.slice(0, 3)).slice(0, -9))).toMatchObject({
    kind: 'cut-off',
    revision: 2,
  });
  expect(await verify(file.replace('"n":3', '"n":1e999'))).toMatchObject({ kind: 'changed', revision: 3 });
  expect(await verify('')).toMatchObject({ kind: 'cut-off', revision: 0 });
});

it('passes no file in which any one character is another', async () => {
  const file = fileOf(lines).trimEnd();
  await fc.assert(
    fc.asyncProperty(fc.nat(file.length - 1), fc.constantFrom(...'07ax"{,'), async (at, character) => {
      fc.pre(file[at] !== character && file[at] !== '+');
      expect(await verify(file.slice(0, at) + character + file.slice(at + 1))).toMatchObject({ ok: false });
    }),
    { seed: 1, numRuns: 300 },
  );
});
