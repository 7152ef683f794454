import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { chainFault, EMPTY_CHAIN, headAt, seal, type StoredEvent } from '../../libs/event-log/index.js';
import { PROVENANCE } from './sample-events.js';

/** A stream of the given decisions, as a reader gets it back. */
function streamOf(...decisions: object[][]): StoredEvent[] {
  let head = EMPTY_CHAIN;
  const events = decisions.flatMap((payloads) => {
    const sealed = seal(
      'sample',
      head,
      payloads.map((data) => ({ type: 'noted', schemaVersion: 1, data })),
      PROVENANCE,
    );
    head = sealed.head;
    return sealed.events;
  });
  return JSON.parse(
    JSON.stringify(
      events.map((event, revision) => ({ ...event, stream: 'sample', revision, position: revision })),
    ),
  );
}

function firstFault(events: StoredEvent[]): string | undefined {
  return events
    .map((event, index) => chainFault(index === 0 ? EMPTY_CHAIN : headAt(events[index - 1]!), event))
    .find(Boolean);
}

const [first, second, third] = streamOf([{ text: 'one' }, { text: 'two' }], [{ text: 'three' }]) as [
  StoredEvent,
  StoredEvent,
  StoredEvent,
];

it('holds across decisions, and marks the last event of each', () => {
  expect(firstFault([first, second, third])).toBeUndefined();
  expect([first, second, third].map(({ metadata }) => metadata.last)).toEqual([false, true, true]);
});

it('holds for any JSON payload', () => {
  const payloads = fc.dictionary(
    fc.oneof(fc.string(), fc.constantFrom('toJSON', '__proto__')),
    fc.jsonValue(),
  );
  fc.assert(
    fc.property(payloads, (data) => firstFault(streamOf([data])) === undefined),
    { seed: 1, numRuns: 200 },
  );
});

it('is computed as the manual says', () => {
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const { salt, payloadDigest, hash } = second.metadata;
  expect(payloadDigest).toBe(sha256(`${salt}{"text":"two"}`));
  expect(hash).toBe(
    sha256(
      `{"actor":"owner","at":"2026-01-01T00:00:00.000Z","causation":"request","correlation":"flow","format":1,` +
        `"id":"${second.id}","last":true,"payloadDigest":"${payloadDigest}","previous":"${first.metadata.hash}",` +
        `"revision":1,"schemaVersion":1,"stream":"sample","type":"noted"}`,
    ),
  );
});

it('shows a changed payload', () => {
  expect(firstFault([first, { ...second, data: { text: 'too' } }])).toBe(
    'the payload of revision 1 was changed',
  );
});

it.each(['id', 'type', 'stream'])('shows a changed %s', (field) => {
  expect(firstFault([first, { ...second, [field]: 'other' }])).toBe('the envelope of revision 1 was changed');
});

it.each([...Object.keys(second.metadata), 'added'])('shows a changed metadata.%s', (field) => {
  expect(firstFault([first, { ...second, metadata: { ...second.metadata, [field]: 'other' } }])).toContain(
    'revision 1',
  );
});

it('shows a dropped event, even if the rest are renumbered', () => {
  expect(firstFault([second, third])).toBe('revision 0 is missing');
  expect(firstFault([first, third])).toBe('revision 1 is missing');
  expect(firstFault([first, { ...third, revision: 1 }])).toBe(
    'revision 1 does not follow the event before it',
  );
});

it('shows events that were reordered', () => {
  expect(firstFault([first, { ...third, revision: 1 }, { ...second, revision: 2 }])).toContain(
    'does not follow',
  );
});

it('keeps the place of an event whose payload and salt are withheld', () => {
  const withheld = { ...second, data: {}, metadata: { ...second.metadata, salt: '' } };
  // The payload is checked last, so this says that the link and the envelope hold.
  expect(chainFault(headAt(first), withheld)).toBe('the payload of revision 1 was changed');
  expect(chainFault(headAt(withheld), third)).toBeUndefined();
});

it('gives equal payloads different digests, so that a withheld one cannot be guessed', () => {
  const [one, other] = streamOf([{ answer: 'yes' }, { answer: 'yes' }]);
  expect(one!.metadata.payloadDigest).not.toBe(other!.metadata.payloadDigest);
});

it('holds for a lone surrogate, and tells it from another and from the replacement character', () => {
  const [event] = streamOf([{ text: '\ud800' }]);
  expect(firstFault([event!])).toBeUndefined();
  for (const text of ['\ud801', '\ufffd'])
    expect(firstFault([{ ...event!, data: { text } }])).toContain('payload');
});
