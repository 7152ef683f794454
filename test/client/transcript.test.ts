import fc from 'fast-check';
import { transcriptOf, withEvent, withOlderPage } from '../../libs/client/session/transcript.js';
import { splitIntoParts } from '../../libs/contracts/index.js';
import { entry, event, page } from './records.js';

const placed = (block, index = 0) => ({ ...block, block: index, fragment: 0, lastFragment: true });
const text = (value) => ({ type: 'text', text: value });
const delta = (message, block, contentIndex = 0, updateMode = 'append') => ({
  type: 'text-delta',
  role: 'assistant',
  message,
  contentIndex,
  updateMode,
  content: [placed(block, contentIndex)],
});
const partsOf = (message, blocks) =>
  splitIntoParts(blocks).map((content, part, all) => ({
    message,
    role: 'assistant',
    content,
    part,
    lastPart: part === all.length - 1,
  }));
const end = (part) => ({ ...part, type: 'message-end', updateMode: 'replace' });
const fold = (steps) =>
  steps.map((step, index) => event({ ...step, sequence: index + 1 })).reduce(withEvent, transcriptOf(page()));
const rows = ({ messages }) =>
  messages.map(({ id, state, blocks }) => [id, state, ...blocks.map((b) => b.text)]);

it('shows half-streamed text, block by block', () => {
  const thinking = { type: 'thinking', text: 'Hm', visibility: 'permitted-visible' };
  const transcript = fold([delta('m', thinking), delta('m', text('Hel'), 1), {}, delta('m', text('lo'), 1)]);
  expect(rows(transcript)).toEqual([['m', 'streaming', 'Hm', 'Hello']]);
  expect(transcript.sequence).toBe(4);
});

it('replaces what deltas built with the final content', () => {
  const transcript = fold([delta('m', text('draft'), 1), ...partsOf('m', [text('final')]).map(end)]);
  expect(rows(transcript)).toEqual([['m', 'complete', 'final']]);
});

it("appends to or replaces a tool's output, and keeps its call", () => {
  const call = { type: 'tool-call', call: 'call', name: 'bash', argumentsText: '' };
  const output = (value) => ({ type: 'tool-result', call: 'call', text: value, isError: false });
  const steps = [delta('t', call), delta('t', output('1')), delta('t', output('2'))];
  expect(fold(steps).messages[0].blocks).toMatchObject([call, output('12')]);
  steps.push(delta('t', output('tail'), 0, 'replace'));
  expect(fold(steps).messages[0].blocks).toMatchObject([call, output('tail')]);
});

it('ignores an event that it already includes', () => {
  const transcript = fold([delta('m', text('once'))]);
  expect(withEvent(transcript, event({ ...delta('m', text('once')), sequence: 1 }))).toBe(transcript);
});

it('joins the parts of a message that two pages share', () => {
  const blocks = [
    { type: 'tool-call', call: 'call', name: 'write', argumentsText: '😀'.repeat(50_000) },
    { type: 'compaction', nativeEntry: 'n', summary: 's'.repeat(70_000) },
  ];
  const entries = partsOf('m', blocks).map((part) => entry(part));
  const newest = transcriptOf(page({ entries: entries.slice(1), nextCursor: 'older' }));
  expect(newest).toMatchObject({ olderCursor: 'older', messages: [{ state: 'partial' }] });
  const whole = withOlderPage(newest, page({ entries: entries.slice(0, 1) }));
  expect(whole).toMatchObject({ olderCursor: null, messages: [{ state: 'complete', blocks }] });
});

it('gives the same rows live as from pages of any size, even if a page is added twice', () => {
  const lengths = fc.array(fc.constantFrom(0, 3, 70_000, 140_000), { minLength: 1, maxLength: 5 });
  const property = fc.property(lengths, fc.integer({ min: 1, max: 4 }), (sizes, pageSize) => {
    const parts = sizes.flatMap((size, index) => partsOf(`m${index}`, [text(String(index).repeat(size))]));
    // The messages open in the opposite order to that in which they end, as parallel tools may.
    const starts = sizes.map((_, index) => delta(`m${index}`, text('…'))).reverse();
    const live = fold([...starts, ...parts.map(end)]);

    const entries = parts.map((part) => entry(part));
    let paged = transcriptOf(page({ entries: entries.splice(-pageSize) }));
    while (entries.length > 0) {
      const older = page({ entries: entries.splice(-pageSize) });
      paged = withOlderPage(withOlderPage(paged, older), older);
    }
    expect(paged.messages).toEqual(live.messages);
    expect(rows(live)).toEqual(
      sizes.map((size, index) => [`m${index}`, 'complete', `${index}`.repeat(size)]),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
