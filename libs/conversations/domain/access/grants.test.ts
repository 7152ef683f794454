import {
  active,
  after,
  asks,
  attaches,
  controlled,
  dueCommands,
  given,
  granted,
  harnessAsks,
  joins,
  queued,
  reports,
  revoked,
  turnChecked,
  working,
} from '../../../../test/conversations/steps.js';

const guestAtWork = [
  active,
  joins('guest', undefined, 100),
  asks('guest', 'takeover'),
  working('guest'),
  queued('guest', 'next'),
];

it.each([
  ['revoked', [revoked('guest'), dueCommands]],
  ['replaced', [granted('guest'), dueCommands]],
  ['expired', after(100)],
])("clears control, returns the queue and reconciles when the controller's grant is %s", (_how, ending) => {
  given(guestAtWork)
    .when(ending)
    .expectLatest('binding', { controllerConnection: null, controllerGeneration: 3, admission: 'closed' })
    .expectDrafts('guest', ['next'])
    .expectPending({ type: 'reconcile' })
    .when(turnChecked('input-reconciled'))
    .expectLatest('stop', { mode: 'revocation', state: 'control-reconciled', request: null })
    .expectLatest('binding', { admission: 'open' })
    .expectStates('queueItem', ['working', 'recovered-as-draft']);
});

it('leaves a revocation uncertain after 10 s without proof', () => {
  given(guestAtWork, revoked('guest'), dueCommands)
    .when(after(10))
    .expectLatest('binding', { state: 'uncertain', admission: 'closed' });
});

it('reports what became of the questions and tools of a turn that goes on', () => {
  given(guestAtWork, harnessAsks('kept'), harnessAsks('withdrawn'), revoked('guest'), dueCommands)
    .when(reports('decision-withdrawn', { nativeRequest: 'ask-withdrawn' }), turnChecked('input-reconciled'))
    .expectLatest('turnProof', {
      approvalDisposition: 'pending-reprojected',
      decisionOutcomes: [{ state: 'resolved-natively' }],
    })
    .expectLatest('effectReport', { invocations: [{ disposition: 'pending' }, { disposition: 'pending' }] })
    .expectLatest('stop', { externalEffects: 'uncertain' });
});

it('starts no second stop where admission is closed already', () => {
  given(guestAtWork, asks('guest', 'interrupt')).when(revoked('guest')).expectEvents(['control-transferred']);
});

it('ends only the connections of an observer whose grant is revoked', () => {
  given(controlled, joins('guest'))
    .when(revoked('guest'))
    .expectEvents([])
    .expectStates('connection', ['connected', 'revoked'])
    .when(asks('guest', 'observe'))
    .expectRefusal('not-granted')
    .when(attaches('guest'))
    .expectRefusal('not_found');
});

it("refuses to end the creator's grant, or to issue one that is over", () => {
  given(active)
    .when(revoked('owner'))
    .expectRefusal('refused')
    .when(granted('guest', undefined, 0))
    .expectRefusal('invalid_input');
});
