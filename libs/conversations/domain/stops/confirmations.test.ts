import {
  active,
  after,
  asks,
  clockMoves,
  confirms,
  controlled,
  dueCommands,
  forceStopping,
  given,
  joins,
  resumes,
  times,
} from '../../../../test/conversations/steps.js';

const forceStop = asks('owner', 'force-stop');
const consent = confirms('owner', 'force-stop');

it('is used once', () => {
  given(controlled, forceStopping, after(10))
    .expectPath('confirmation', ['pending', 'confirmed', 'consumed'])
    .when((scenario) =>
      asks('owner', 'force-stop', { confirmation: scenario.latest('confirmation').id })(scenario),
    )
    .expectRefusal('confirmation-required');
});

it('lasts 60 s', () => {
  given(controlled, consent).when(after(59), forceStop).expectAdmitted();
  given(controlled, consent)
    .when(clockMoves(60), forceStop)
    .expectRefusal('confirmation-required')
    .when(dueCommands)
    .expectStates('confirmation', ['expired']);
});

it.each([
  ['connection generation', [consent, resumes('owner')]],
  ['target', [consent, joins('guest'), asks('guest', 'takeover'), asks('owner', 'takeover')]],
  ['stop', [consent, asks('owner', 'interrupt')]],
  ['operation', confirms('owner', 'recover')],
  ['actor', [joins('guest'), confirms('guest', 'force-stop')]],
])('is bound to its %s', (_what, steps) => {
  given(controlled, steps).when(forceStop).expectRefusal('confirmation-required');
});

it('is answered once, by its own actor', () => {
  given(controlled, joins('guest'), asks('owner', 'issue-confirmation'))
    .when(asks('guest', 'answer-confirmation'))
    .expectRefusal('confirmation-not-pending')
    .when(asks('owner', 'answer-confirmation', { answer: 'cancel' }))
    .expectStates('confirmation', ['cancelled'])
    .when(asks('owner', 'answer-confirmation'))
    .expectRefusal('confirmation-not-pending');
});

it('needs the capability of the operation to confirm', () => {
  given(active, joins('guest', ['observe', 'confirm', 'recover']))
    .when(asks('guest', 'issue-confirmation'))
    .expectRefusal('not-granted');
});

it('is refused past 50 unused ones, until they expire', () => {
  const issue = asks('owner', 'issue-confirmation');
  given(active, times(50, issue))
    .when(issue)
    .expectRefusal('too-many-confirmations')
    .when(after(60), issue)
    .expectAdmitted();
});
