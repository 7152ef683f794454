import { noisePng } from './images.js';
import { anthropicRejection, openAiRejection } from './model-rules.js';

const user = (...content: object[]) => ({ role: 'user', content });
const text = (words: string) => ({ type: 'text', text: words });
const call = (id: string) => ({ role: 'assistant', content: [{ type: 'tool_use', id }] });
const result = (id: string) => ({ type: 'tool_result', tool_use_id: id, content: 'ok' });
const image = (bytes: Buffer, type = 'image/png') => ({
  type: 'image',
  source: { media_type: type, data: bytes.toString('base64') },
});
const ask = (...messages: object[]) =>
  anthropicRejection(JSON.stringify({ model: 'm', max_tokens: 1, messages }))?.message;
const [hi, dot] = [user(text('Hi')), noisePng(1, 1)];

it('takes a well-formed request', () => {
  expect(ask(user(image(dot), text('Hi')), call('a'), user(result('a'), text('More')))).toBeUndefined();
});

it.each([
  ['maximum size', [user(text('x'.repeat(32_000_000)))]],
  ['surrogate', [user(text('\uD800'))]],
  ['non-whitespace', [user(text(' '))]],
  ['does not match', [user(image(dot, 'image/jpeg'))]],
  ['Could not process', [user(image(Buffer.from('Words')))]],
  ['5 MB', [user(image(noisePng(2000, 2000)))]],
  ['8000 pixels', [user(image(noisePng(8001, 1)))]],
  ['2000 pixels', [user(...Array(21).fill(image(noisePng(2001, 1))))]],
  ['too much media', [user(...Array(101).fill(image(dot)))]],
  ['without `tool_result`', [hi, call('a'), user(text('First'), result('a'))]],
  ['unexpected `tool_use_id`', [hi, call('a'), user(result('a'), result('b'))]],
  ['must be unique', [hi, call('a'), user(result('a')), call('a'), user(result('a'))]],
  ['match pattern', [hi, call('a|b'), user(result('a|b'))]],
])('refuses with "%s"', (words, messages) => {
  expect(ask(...messages)).toContain(words);
});

it("refuses a strict schema with an optional field, as OpenAI's API does", () => {
  const schema = { type: 'object', properties: { a: {} }, additionalProperties: false };
  const body = { model: 'm', messages: [hi], response_format: { json_schema: { strict: true, schema } } };
  expect(openAiRejection(JSON.stringify(body))?.message).toContain("'required'");
});
