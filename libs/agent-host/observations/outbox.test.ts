import { pino } from 'pino';
import { MAX_PART_CODE_UNITS, type Observation } from '../../contracts/index.js';
import { DeltaMerger, LONG_MERGE_WINDOW_MS, MAX_UNACKNOWLEDGED, MERGE_WINDOW_MS, Outbox } from './outbox.js';

const text = (text: string, block = 0): Observation => ({
  type: 'text-streamed',
  message: 'm',
  block,
  kind: 'text',
  text,
});
const output = (text: string, mode: 'append' | 'replace'): Observation => ({
  type: 'tool-output-streamed',
  message: 't',
  text,
  mode,
});

function push(...observations: Observation[]) {
  const sent: Observation[] = [];
  const merger = new DeltaMerger((observation) => sent.push(observation));
  for (const observation of observations) merger.push(observation);
  return sent;
}

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

it('sends the first delta of a message at once, and merges the next for one window', () => {
  const sent = push(text('a'), text('b'), text('c'));
  jest.advanceTimersByTime(MERGE_WINDOW_MS - 1);
  expect(sent).toEqual([text('a')]);
  jest.advanceTimersByTime(1);
  expect(sent).toEqual([text('a'), text('bc')]);
});

it('merges for longer while nobody watches, and sends what it has once somebody does', () => {
  const sent: Observation[] = [];
  const merger = new DeltaMerger((observation) => sent.push(observation));
  merger.setWatched(false);
  for (const piece of 'abc') merger.push(text(piece));
  jest.advanceTimersByTime(LONG_MERGE_WINDOW_MS - 1);
  merger.push(text('d'));
  jest.advanceTimersByTime(1);
  merger.push(text('e'));
  expect(sent).toEqual([text('a'), text('bcd')]);

  merger.setWatched(true);
  merger.push(text('f'));
  jest.advanceTimersByTime(MERGE_WINDOW_MS);
  expect(sent.slice(2)).toEqual([text('e'), text('f')]);
});

it('keeps the order, and merges nothing across blocks or other observations', () => {
  const observations: Observation[] = [text('a'), text('b'), text('c', 1), { type: 'harness-ready' }];
  expect(push(...observations)).toEqual(observations);
});

it('replaces once when long output is split, and never inside an emoji', () => {
  const head = 'x'.repeat(MAX_PART_CODE_UNITS - 1);
  const sent = push(
    output('a', 'append'),
    output('b', 'append'),
    output(head, 'replace'),
    output('😀', 'append'),
  );
  jest.runAllTimers();
  expect(sent).toEqual([
    output('a', 'append'),
    output('b', 'append'),
    output(head, 'replace'),
    output('😀', 'append'),
  ]);
});

it('is full of what it holds back too, and sends that after what was not held', async () => {
  const sent: string[] = [];
  const observe = async ({ observation }) => void sent.push(observation.type);
  const outbox = new Outbox({ conversation: 'c', execution: 'e' }, { observe }, pino());
  let open;
  void outbox.holdUntil(new Promise((resolve) => (open = resolve)));
  for (let count = 0; count < MAX_UNACKNOWLEDGED; count++) outbox.emitUnlessHeld({ type: 'harness-ready' });
  expect(outbox.full).toBe(true);

  const drained = outbox.drained();
  outbox.emit({ type: 'worktree-opened', branch: 'b' });
  open();
  await drained;
  expect(sent).toEqual(['worktree-opened', ...Array(MAX_UNACKNOWLEDGED).fill('harness-ready')]);
  expect(outbox.full).toBe(false);
});
