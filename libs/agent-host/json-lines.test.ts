import { Readable } from 'node:stream';
import { readJsonLines, type JsonLine } from './json-lines.js';

async function read(chunks: Buffer[], limit?: number) {
  const lines: JsonLine[] = [];
  for await (const line of readJsonLines(Readable.from(chunks), limit)) lines.push(line);
  return lines;
}

it('reads U+2028, CRLF, a BOM and multi-byte text wherever the bytes are split', async () => {
  const bytes = Buffer.from('\uFEFF{"a":"x\u2028y\u2029"}\r\n\r\n{"b":"é😀\\n"}\n{"c":1}');
  const expected = [
    { number: 1, value: { a: 'x\u2028y\u2029' } },
    { number: 3, value: { b: 'é😀\n' } },
    { number: 4, value: { c: 1 } },
  ];
  for (let cut = 0; cut <= bytes.length; cut += 1) {
    expect(await read([bytes.subarray(0, cut), bytes.subarray(cut)])).toMatchObject(expected);
  }
  expect(await read([...bytes].map((byte) => Buffer.of(byte)))).toMatchObject(expected);
});

it('reports each unreadable line by number, and keeps the rest', async () => {
  const chunks = ['oops\nnull\n{"long":', '"0123456789"}\n{"ok":123}\n{"torn"'].map((text) =>
    Buffer.from(text),
  );
  expect(await read(chunks, 10)).toMatchObject([
    { number: 1, problem: 'is not JSON', text: 'oops' },
    { number: 2, problem: 'is not a JSON object' },
    { number: 3, problem: 'is longer than 10 bytes' },
    { number: 4, value: { ok: 123 } },
    { number: 5, problem: 'is not JSON' },
  ]);
});
