import { randomBytes } from 'node:crypto';
import {
  BlobStore,
  CURSOR_LIFETIME_MS,
  decodeCursor,
  encodeCursor,
} from '../../libs/event-sourcing/index.js';
import { metadata, useLog } from './tally.js';

describe('a blob', () => {
  const context = useLog();

  it('holds more than one append can, also when its write is started over', async () => {
    const blobs = new BlobStore(context.log);
    const bytes = randomBytes(1_500_000);
    await blobs.write('big', 0, bytes, metadata);
    await blobs.write('big', 0, bytes, metadata);
    expect((await blobs.readWhole('big')).equals(bytes)).toBe(true);
  });

  it('drops a chunk that was stored but never counted', async () => {
    const blobs = new BlobStore(context.log);
    for (const [offset, text] of [
      [0, 'ab'],
      [2, 'lost'],
      [2, 'c'],
      [3, 'd'],
    ] as const)
      await blobs.write('file', offset, Buffer.from(text), metadata);
    expect(String(await blobs.readWhole('file'))).toBe('abcd');
  });
});

describe('a cursor', () => {
  const owner = { actor: 'viewer', purpose: 'history', stream: 'conversation-a' };
  const place = { snapshot: 9, offset: 4 };

  it('gives back its place', () => {
    expect(decodeCursor(encodeCursor(owner, place), owner, 9)).toEqual(place);
  });

  it.each([
    ['cursor-invalid', 'yesterday'],
    ['cursor-foreign', encodeCursor({ ...owner, actor: 'owner' }, place)],
    ['cursor-foreign', encodeCursor({ ...owner, purpose: 'drafts' }, place)],
    ['cursor-foreign', encodeCursor({ ...owner, stream: 'conversation-b' }, place)],
    ['cursor-expired', encodeCursor(owner, place, Date.now() - CURSOR_LIFETIME_MS)],
    ['cursor-future', encodeCursor(owner, { ...place, snapshot: 10 })],
  ])('is refused as %s', (code, cursor) => {
    expect(() => decodeCursor(cursor, owner, 9)).toThrow(expect.objectContaining({ code }));
  });
});
