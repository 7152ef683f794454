import { valid } from '../../../../test/conversations/scenario.js';
import {
  asks,
  processesEnd,
  confirmed,
  controlled,
  dueCommands,
  given,
  reports,
  retries,
  serverRestarts,
  stopped,
  turnChecked,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';
import { MAX_PART_CODE_UNITS, splitIntoParts, splitText } from '../../../contracts/index.js';
import { entryOf } from '../../projections/feed/feed-writer.js';

const streaming = (text) => [
  controlled,
  working(),
  reports('message-started', { message: 'reply', role: 'assistant' }),
  splitText(text, 50_000).map((piece) =>
    reports('text-streamed', { message: 'reply', block: 0, kind: 'text', text: piece }),
  ),
];
const ends = (content, lastPart) =>
  reports('message-ended', { message: 'reply', role: 'assistant', nativeEntry: 'native', content, lastPart });
const endings = ({ events }) =>
  events.filter(({ type, message }) => type === 'message-end' && message === 'reply');
const fragments = (scenario) => endings(scenario).flatMap(({ content }) => content.map(({ text }) => text));
const BEFORE_BOUNDARY = 'a'.repeat(MAX_PART_CODE_UNITS - 1);

it.each([
  ['a retry', retries(1)],
  ['a settled run', turnSettles()],
  ['an interrupt', [asks('owner', 'interrupt'), dueCommands, turnChecked('interrupted')]],
  ['a force-stop', stopped],
])('closes an open message with what it has at %s', (_what, closing) => {
  given(streaming('half an ans'))
    .when(closing)
    .expectThat(fragments, ['half an ans'])
    .expectThat(({ feed }) => feed.sequence - feed.quietSequence, 0);
});

it('keeps an emoji on a fragment boundary whole, and a lone surrogate as it is', () => {
  given(streaming(`${BEFORE_BOUNDARY}😀 \ud83d`))
    .when(turnSettles())
    .expectThat(fragments, [BEFORE_BOUNDARY, '😀 \ud83d']);
});

it('keeps the rest of a long message when a crash falls between its parts', () => {
  const text = `${BEFORE_BOUNDARY}😀 and the rest`;
  given(streaming(text), ends(splitIntoParts([{ type: 'text', text }])[0], false))
    .when(serverRestarts, dueCommands, processesEnd())
    .expectThat(fragments, [BEFORE_BOUNDARY, '😀 and the rest']);
});

it('replaces what the deltas built, and stores text that they already hold only once', () => {
  const text = 'A sentence that is long enough to be worth a reference to it.';
  given(streaming(`Well. ${text}`))
    .when(ends(splitIntoParts([{ type: 'text', text }])[0], true))
    .expectThat(fragments, [text])
    .expectThat(({ log }) => JSON.stringify(log).split(text).length - 1, 1)
    .expectThat((scenario) => valid(entryOf(endings(scenario)[0], { parent: null, nativeEntry: 'native' })), {
      id: 'reply.0',
    });
});

it('closes a tool that was cut off as an error, with its output so far', () => {
  const output = (text, mode) => reports('tool-output-streamed', { message: 'reply', text, mode });
  given(
    controlled,
    working(),
    reports('tool-started', { message: 'reply', call: 'call', name: 'bash' }),
    output('old', 'append'),
    output('a', 'replace'),
    output('b', 'append'),
  )
    .when(stopped)
    .expectThat(endings, [{ content: [{ type: 'tool-result', text: 'ab', isError: true }] }]);
});

it('numbers events without a gap across runs', () => {
  const { events } = given(
    streaming('text'),
    stopped,
    confirmed('owner', 'recover'),
    reports('harness-ready'),
    working(),
  ).scenario;
  expect(events.map(({ sequence }) => sequence)).toEqual(events.map((_, place) => place + 1));
});
