import {
  attaches,
  active,
  after,
  asks,
  confirmed,
  controlled,
  drops,
  duties,
  given,
  granted,
  joins,
  queued,
  resumes,
  serverRestarts,
  stopped,
  working,
} from '../../../test/conversations/steps.js';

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
      .when(drops('owner'), duties)
      .expectOwed({ type: 'prompt', text: 'go' });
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

  it('is refused past 2,000 in one conversation', () => {
    const full = (scenario) => {
      const { state } = scenario;
      scenario.state = { ...state, connections: Array(2000).fill(state.connections[0]) };
    };
    given(active, full).when(attaches('owner/phone')).expectRefusal('busy');
  });

  it('is dropped by the server that starts after a crash', () => {
    given(active).when(serverRestarts, duties).expectStates('connection', ['disconnected']);
  });
});
