import {
  attaches,
  active,
  after,
  asks,
  confirmed,
  controlled,
  drops,
  dueCommands,
  given,
  granted,
  joins,
  queued,
  resumes,
  serverRestarts,
  stopped,
  working,
} from '../../../../test/conversations/steps.js';

describe('a takeover', () => {
  it('returns waiting prompts to their author, and lets the turn go on', () => {
    given(controlled, joins('guest'), working(), queued('owner', 'add tests'))
      .when(asks('guest', 'takeover'))
      .expectDrafts('owner', ['add tests'])
      .expectDrafts('guest', [])
      .expectStates('queueItem', ['working', 'recovered-as-draft'])
      .expectThat(
        (scenario) => scenario.all('connection').map(({ mode }) => mode),
        ['observer', 'controller'],
      );
  });

  it('is won by one of two that race', () => {
    given(active, joins('guest'), asks('guest', 'takeover'))
      .when(asks('owner', 'takeover', {}, { target: { controllerGeneration: 1 } }))
      .expectRefusal('stale-generation')
      .when(asks('guest', 'takeover'))
      .expectRefusal('already-controller');
  });

  it('gives way to recovery control while admission is closed', () => {
    given(controlled, joins('guest'))
      .when(confirmed('guest', 'acquire-recovery-control'))
      .expectRefusal('admission-open')
      .when(stopped, asks('guest', 'takeover'))
      .expectRefusal('admission-closed')
      .when(asks('guest', 'acquire-recovery-control'))
      .expectRefusal('confirmation-required')
      .when(confirmed('guest', 'acquire-recovery-control'))
      .expectLatest('binding', { controllerGeneration: 3 });
  });
});

describe('a connection', () => {
  it('moves to another device with control and queue intact, and retires the earlier socket', () => {
    given(controlled, working(), queued('owner', 'next'))
      .when(resumes('owner/phone', 'owner'), drops('owner'))
      .expectLatest('connection', { generation: 2, mode: 'controller', state: 'connected' })
      .expectStates('queueItem', ['working', 'queued'])
      .when(asks('owner', 'interrupt'))
      .expectRefusal('not-attached');
  });

  it('cannot be resumed by another actor', () => {
    given(controlled, granted('guest')).when(resumes('guest', 'owner')).expectRefusal('not_found');
  });

  it('leaves admitted work going when it drops', () => {
    given(controlled, queued('owner', 'go'))
      .when(drops('owner'), dueCommands)
      .expectPending({ type: 'prompt', text: 'go' });
  });

  it('expires after 15 minutes away, unless it has control', () => {
    given(controlled, joins('guest'), drops('owner'), drops('guest'))
      .when(after(899))
      .expectStates('connection', ['disconnected', 'disconnected'])
      .when(after(1))
      .expectStates('connection', ['disconnected', 'revoked'])
      .when(resumes('guest'))
      .expectRefusal('not_found')
      .when(resumes('owner'), asks('owner', 'interrupt'))
      .expectAdmitted();
  });

  const crowd = (actor, count) => (scenario) => {
    const { state } = scenario;
    const more = Array.from({ length: count }, (_, n) => ({
      ...state.connections[0],
      id: `${actor}-${n}`,
      actor,
    }));
    scenario.state = { ...state, connections: [...state.connections, ...more] };
  };

  it('is refused past 2,000 in one conversation, unless an observer who is away can give way', () => {
    given(controlled, joins('guest'), crowd('one', 999), crowd('two', 999), drops('owner'))
      .when(attaches('owner/phone'))
      .expectRefusal('busy')
      .when(drops('guest'), attaches('owner/phone'), resumes('guest'))
      .expectRefusal('not_found');
  });

  it("is refused past an actor's share, which leaves room for others and ends none of theirs", () => {
    given(active, joins('guest'), drops('guest'), crowd('owner', 1199))
      .when(attaches('owner/phone'))
      .expectRefusal('busy')
      .when(joins('third'), resumes('guest'), drops('owner'), attaches('owner/phone'), resumes('owner'))
      .expectRefusal('not_found');
  });

  it('is dropped by the server that starts after a crash', () => {
    given(active).when(serverRestarts, dueCommands).expectStates('connection', ['disconnected']);
  });
});
