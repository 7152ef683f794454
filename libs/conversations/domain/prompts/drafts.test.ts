import { digestOf } from '../../../contracts/digest.js';
import {
  active,
  asks,
  controlled,
  drafted,
  given,
  joins,
  queued,
  times,
} from '../../../../test/conversations/steps.js';

it('keeps its text when an update or a prompt is refused', () => {
  given(active, drafted('owner', 'one'), asks('owner', 'update-draft', { text: 'two' }))
    .when(asks('owner', 'update-draft', { text: 'three', revision: 1 }))
    .expectRefusal('stale-revision')
    .when(asks('owner', 'prompt'))
    .expectRefusal('not-controller')
    .expectDrafts('owner', ['two'])
    .when(asks('owner', 'discard-draft'))
    .expectLatest('draft', { state: 'discarded', revision: 3 });
});

it.each(['update-draft', 'discard-draft', 'prompt'])('is not there for another actor to %s', (operation) => {
  given(controlled, joins('guest'), drafted('guest', 'mine'))
    .when(asks('owner', operation))
    .expectRefusal('draft-not-found');
});

it.each([
  ['262,144 emoji', '😀'.repeat(262_144)],
  ['a lone surrogate', 'half \ud83d'],
])('comes back from the queue with %s whole', (_what, text) => {
  given(controlled, queued('owner', text))
    .expectLatest('queueItem', { payloadDigest: digestOf({ text: digestOf(text), uploads: [] }) })
    .when(asks('owner', 'cancel-queued'))
    .expectDrafts('owner', [text])
    .expectThat(({ log, state }) => JSON.stringify([log, state]).length < 20_000, true);
});

it('is refused past 200 for one actor', () => {
  given(active, joins('guest'), times(200, drafted('owner', 'more')))
    .when(drafted('owner', 'more'))
    .expectRefusal('too-many-drafts')
    .when(drafted('guest', 'mine'))
    .expectAdmitted();
});
