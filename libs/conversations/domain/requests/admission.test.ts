import { OPERATIONS } from '../../../contracts/index.js';
import {
  active,
  asks,
  attaches,
  clockMoves,
  controlled,
  drops,
  dueCommands,
  given,
  joins,
  serverRestarts,
  times,
} from '../../../../test/conversations/steps.js';

const stale = { target: { controllerGeneration: 1 } };
const reasonShown = (device, operation) => (scenario) =>
  scenario.view(device).operations.find((shown) => shown.operation === operation).reason;

describe('the order of admission', () => {
  it('checks the socket before a repeat', () => {
    given(active, asks('owner', 'takeover', {}, { id: 'once' }), drops('owner'))
      .when(asks('owner', 'takeover', {}, { id: 'once' }))
      .expectRefusal('not-attached');
  });

  it('checks the grant, by the clock, before a repeat', () => {
    given(active, joins('guest', undefined, 5), asks('guest', 'create-draft', {}, { id: 'once' }))
      .when(clockMoves(5), asks('guest', 'create-draft', {}, { id: 'once' }))
      .expectRefusal('not-granted');
  });

  it('checks a repeat before capability', () => {
    given(active, joins('writer', ['observe', 'draft']), asks('writer', 'create-draft', {}, { id: 'once' }))
      .when(asks('writer', 'interrupt', {}, { id: 'once' }))
      .expectRefusal('request-id-reused');
  });

  it('checks capability, then target, then control, then state', () => {
    given(controlled, joins('viewer', ['observe']), joins('guest'), asks('owner', 'interrupt'))
      .when(asks('viewer', 'prompt', {}, stale))
      .expectRefusal('not-granted')
      .when(asks('guest', 'prompt', {}, { target: { execution: 'earlier' } }))
      .expectRefusal('wrong-target')
      .when(asks('guest', 'prompt', {}, { target: { branch: 'other' } }))
      .expectRefusal('wrong-target')
      .when(asks('guest', 'prompt', {}, stale))
      .expectRefusal('stale-generation')
      .when(asks('guest', 'prompt'))
      .expectRefusal('not-controller')
      .when(asks('owner', 'prompt'))
      .expectRefusal('admission-closed');
  });

  it.each(OPERATIONS.filter((operation) => operation !== 'observe'))(
    'refuses %s to a viewer, and shows that',
    (operation) => {
      given(active, joins('viewer', ['observe']))
        .expectThat(reasonShown('viewer', operation), 'not-granted')
        .when(asks('viewer', operation))
        .expectRefusal('not-granted');
    },
  );
});

describe('a repeat', () => {
  const once = asks('owner', 'create-draft', { text: 'hello' }, { id: 'once' });

  it('does nothing, across a reconnect and a restart', () => {
    given(active, once, serverRestarts, dueCommands, attaches('owner')).when(once).expectNothingStored();
  });

  it("is not another actor's request with the same id", () => {
    given(active, joins('guest'), once)
      .when(asks('guest', 'create-draft', { text: 'mine' }, { id: 'once' }))
      .expectDrafts('guest', ['mine']);
  });

  it('is not a request whose id was only read with, or refused', () => {
    given(active)
      .when(asks('owner', 'observe', {}, { id: 'once' }), asks('owner', 'list-drafts', {}, { id: 'once' }))
      .expectNothingStored()
      .when(asks('owner', 'interrupt', {}, { id: 'once' }))
      .expectRefusal('not-controller')
      .when(once)
      .expectDrafts('owner', ['hello']);
  });
});

it('logs 20 refusals a minute for each actor', () => {
  const refused = (actor) => (scenario) => void asks(actor, 'interrupt')(scenario);
  const logged = ({ log }) => log.filter(({ events }) => events[0].type === 'request-refused').length;
  given(active, joins('guest'))
    .when(times(25, refused('owner')))
    .expectThat(logged, 20)
    .when(refused('guest'))
    .expectThat(logged, 21)
    .when(clockMoves(60), refused('owner'))
    .expectThat(logged, 22);
});

describe('a clientView', () => {
  it('lists all 20 operations', () => {
    given(active).expectThat(
      (scenario) => new Set(scenario.view('owner').operations.map(({ operation }) => operation)).size,
      20,
    );
  });

  it('enables an operation that lacks only its confirmation', () => {
    given(controlled).expectThat(reasonShown('owner', 'force-stop'), null);
  });

  it('disables confirming for one who may do nothing that needs it', () => {
    given(active, joins('guest', ['observe', 'confirm'])).expectThat(
      reasonShown('guest', 'issue-confirmation'),
      'not-granted',
    );
  });
});
