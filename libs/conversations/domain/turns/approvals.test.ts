import { sha256 } from '../../../contracts/digest.js';
import {
  after,
  asks,
  processesEnd,
  controlled,
  dueCommands,
  forceStopping,
  given,
  harnessAsks,
  joins,
  reports,
  resumes,
  serverRestarts,
  stopped,
  turnChecked,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

const asked = [controlled, working(), harnessAsks()];
const answer = (fields = {}) => asks('owner', 'approval', fields);

it.each([
  ['allow', true],
  ['deny', false],
])('takes %s to the harness once', (choice, allow) => {
  given(asked)
    .expectPending()
    .when(answer({ choice }))
    .expectLatest('nativeDecision', { state: 'resolved', chosen: choice, resolvedBy: 'owner' })
    .expectLatest('receipt', { state: 'finished' })
    .when(answer())
    .expectRefusal('approval-not-pending')
    .expectPending({ type: 'answer', nativeRequest: 'ask-call', allow });
});

it('needs the digest of what was shown, and a choice that is enabled', () => {
  given(controlled, working(), harnessAsks('call', { permissionChanges: ['Always allow'] }))
    .when(answer({ intentDigest: sha256('another') }))
    .expectRefusal('intent-mismatch')
    .when(answer({ choice: 'permission-change-1' }))
    .expectRefusal('choice-unavailable')
    .when(answer({ choice: 'unheard-of' }))
    .expectRefusal('choice-unavailable')
    .expectPending();
});

it('is projected again after a takeover, for the same decision', () => {
  given(asked, joins('guest'))
    .when(asks('guest', 'takeover'))
    .expectStates('approval', ['superseded', 'pending'])
    .expectStates('nativeDecision', ['pending'])
    .when((scenario) => asks('guest', 'approval', { approval: scenario.all('approval')[0].id })(scenario))
    .expectRefusal('approval-not-pending')
    .when(asks('guest', 'approval'))
    .expectPending({ allow: true });
});

it("logs the policy's answer as a decision, and asks nobody", () => {
  given(controlled, working())
    .when(harnessAsks('call', { verdicts: { ask: { allow: true, rule: 'npm test' } } }))
    .expectLatest('nativeDecision', { chosen: 'allow', resolvedBy: 'decklog:policy' })
    .expectEvents([])
    .expectPending({ allow: true });
});

it('denies during a stop what the policy would allow', () => {
  given(controlled, working(), asks('owner', 'interrupt'))
    .when(harnessAsks('call', { verdicts: { ask: { allow: true, rule: 'auto' } } }))
    .expectPending({ allow: false });
});

it('enables only deny for an intent too large to show, and cuts no emoji', () => {
  const intent = `a${'😀'.repeat(131_072)}`;
  given(controlled, working(), harnessAsks('call', { intent }))
    .expectLatest('approval', {
      intentDigest: sha256(intent),
      intentDisplay: { text: intent.slice(0, -2), visibility: 'available', complete: false },
    })
    .when(answer())
    .expectRefusal('choice-unavailable')
    .when(answer({ choice: 'deny' }))
    .expectPending({ allow: false });
});

it.each(['confirm', 'select', 'input', 'editor'])(
  'shows a %s dialog as unsupported, and declines it at once',
  (dialogForm) => {
    given(controlled, working())
      .when(harnessAsks('call', { dialogForm, verdicts: { ask: { allow: true, rule: 'auto' } } }))
      .expectEvents(['approval-pending', 'approval-resolved'])
      .expectLatest('approval', { unsupportedReason: 'dialog-unsupported', chosen: 'deny' })
      .expectPending({ allow: false });
  },
);

it.each([
  ['expired', 'its turn fails', turnSettles('model-error')],
  [
    'expired',
    'the harness dies',
    [reports('harness-lost', { problem: 'It died.' }), dueCommands, processesEnd()],
  ],
  ['expired', 'the server restarts', [serverRestarts, dueCommands, processesEnd(), resumes('owner')]],
  [
    'cancelled',
    'its turn is interrupted',
    [asks('owner', 'interrupt'), dueCommands, turnChecked('interrupted')],
  ],
  ['cancelled', 'the run is force-stopped', stopped],
  ['uncertain', 'a force-stop has no proof', [forceStopping, after(10)]],
  [
    'resolved-natively',
    'the harness withdraws it',
    reports('decision-withdrawn', { nativeRequest: 'ask-call' }),
  ],
])('is %s when %s, and a late answer is refused', (state, _when, ending) => {
  given(asked)
    .when(ending)
    .expectStates('approval', [state])
    .expectStates('nativeDecision', [state])
    .when(answer())
    .expectRefusal('approval-not-pending');
});
