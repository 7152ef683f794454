import { gunzipSync } from 'node:zlib';
import { CopyPacker } from '../../apps/cli/import/batch-sender.js';

it.each([
  ['less than a piece', [10, 20]],
  ['whole pieces, with nothing left over', [300_000, 300_000]],
  ['pieces and a rest', [...Array(3000).fill(300), 2_000_000, 5]],
])('packs rows of %s, in order', async (_, sizes) => {
  const rows = sizes.map((size, index) => Buffer.alloc(size, `${index},`));
  const packer = new CopyPacker();
  for (const row of rows) packer.add(row);
  const whole = Buffer.concat(rows);
  expect([packer.bytes, gunzipSync(await packer.end()).equals(whole)]).toEqual([whole.length, true]);
});
