import { digestOf } from '../../../contracts/digest.js';
import {
  after,
  asks,
  attests,
  processesEnd,
  confirmed,
  controlled,
  dueCommands,
  forceStopping,
  given,
  GONE,
  harnessAsks,
  joins,
  queued,
  reports,
  serverRestarts,
  stopped,
  turnChecked,
  working,
} from '../../../../test/conversations/steps.js';

const interrupting = [asks('owner', 'interrupt'), dueCommands];

describe('an interrupt', () => {
  it('closes admission and returns the queue in one append, and reopens on a proof', () => {
    given(controlled, working(), queued('owner', 'next'))
      .when(asks('owner', 'interrupt'))
      .expectLatest('binding', { admission: 'closed' })
      .expectDrafts('owner', ['next'])
      .when(dueCommands)
      .expectPending({ type: 'interrupt' })
      .when(turnChecked('interrupted'))
      .expectPath('stop', ['requested', 'fenced', 'cancelling', 'turn-interrupted'])
      .expectStates('queueItem', ['failed', 'recovered-as-draft'])
      .expectLatest('binding', { state: 'active', admission: 'open', stop: null })
      .expectLatest('receipt', { state: 'finished' });
  });

  it('is uncertain after 10 s, and a late proof still counts without moving the receipt back', () => {
    given(controlled, working(), interrupting)
      .when(after(9))
      .expectStates('stop', ['cancelling'])
      .when(after(1))
      .expectLatest('binding', { state: 'uncertain' })
      .when(turnChecked('interrupted'))
      .expectLatest('binding', { admission: 'open' })
      .expectPath('receipt', ['admitted', 'failed']);
  });

  it.each([
    turnChecked('unknown'),
    turnChecked('input-reconciled'),
    turnChecked('interrupted', { nativePending: ['hidden'] }),
  ])('is not proved by weaker evidence (%#)', (evidence) => {
    given(controlled, interrupting)
      .when(evidence)
      .expectStates('stop', ['uncertain'])
      .expectLatest('turnProof', { nativeQueue: 'unknown' });
  });

  it('cannot reopen admission once a force-stop has superseded it', () => {
    given(controlled, interrupting, forceStopping)
      .expectStates('stop', ['superseded', 'stopping'])
      .when(
        (scenario) => turnChecked('interrupted', { stop: scenario.all('stop')[0].id })(scenario),
        turnChecked('interrupted'),
      )
      .expectNothingStored();
  });
});

describe('a force-stop', () => {
  it('ends on a proof that anyone can check', () => {
    const checks = (scenario) => {
      const { verificationDigest, ...proof } = scenario.latest('cohortProof');
      return (
        digestOf(proof) === verificationDigest && scenario.latest('stop').supervisorEvidence === proof.id
      );
    };
    given(controlled, working(), forceStopping)
      .expectPending({ type: 'force-stop' })
      .when(confirmed('owner', 'force-stop'))
      .expectRefusal('stop-in-progress')
      .when(processesEnd())
      .expectPath('stop', ['requested', 'fenced', 'stopping', 'stopped'])
      .expectThat(checks, true)
      .expectPending()
      .when(confirmed('owner', 'force-stop'))
      .expectRefusal('already-stopped');
  });

  it('says of each tool call whether it completed, never started, or is uncertain', () => {
    const allowed = (call) => [
      reports('tool-started', { message: call, call, name: 'bash' }),
      harnessAsks(call),
      asks('owner', 'approval'),
    ];
    const ends = (message, isError) => reports('tool-ended', { message, outcome: 'completed', isError });
    given(
      controlled,
      working(),
      allowed('done'),
      ends('done', false),
      allowed('running'),
      allowed('killed'),
      harnessAsks('waiting'),
    )
      .when(forceStopping, ends('killed', true), processesEnd())
      .expectThat(
        (scenario) => scenario.latest('effectReport').invocations.map(({ disposition }) => disposition),
        ['completed', 'uncertain', 'uncertain', 'not-started'],
      )
      .expectLatest('stop', { externalEffects: 'uncertain' });
  });

  it.each([
    ['no evidence in 10 s', after(10)],
    ['incomplete membership', processesEnd({ membershipComplete: false })],
    ['a member not seen gone', processesEnd({ members: [GONE, { ...GONE, pid: 8, terminatedAt: null }] })],
  ])('is uncertain with %s, and can be tried again', (_what, evidence) => {
    given(controlled, working(), forceStopping)
      .when(evidence)
      .expectLatest('binding', { state: 'uncertain' })
      .expectStates('queueItem', ['failed'])
      .when(confirmed('owner', 'recover'))
      .expectRefusal('not-stopped')
      .when(stopped)
      .expectStates('stop', ['superseded', 'stopped']);
  });

  it('takes late evidence, but none for an earlier stop', () => {
    given(controlled, forceStopping, after(10), forceStopping, after(10))
      .when((scenario) => processesEnd({ stop: scenario.all('stop')[0].id })(scenario))
      .expectNothingStored()
      .when(processesEnd())
      .expectLatest('binding', { state: 'stopped' });
  });

  it('hears no more of the run once it has concluded, even during a second try', () => {
    const late = reports('message-ended', {
      message: 'reply',
      role: 'assistant',
      nativeEntry: 'reply',
      content: [],
      lastPart: true,
    });
    given(
      controlled,
      working(),
      reports('message-started', { message: 'reply', role: 'assistant' }),
      forceStopping,
      after(10),
      forceStopping,
    )
      .when(late)
      .expectNothingStored();
  });

  it('stores incomplete evidence once when a restarted host repeats it', () => {
    const incomplete = processesEnd({ membershipComplete: false });
    given(controlled, serverRestarts, dueCommands, incomplete).when(incomplete).expectNothingStored();
  });

  it('names a changed boot id, and shows no proof', () => {
    given(controlled, forceStopping, after(10))
      .when(serverRestarts, dueCommands, processesEnd({ basis: 'rebooted', members: [] }))
      .expectLatest('stop', { state: 'stopped', supervisorEvidence: 'boot-changed' })
      .expectStates('cohortProof', []);
  });

  it("takes the controller's attestation only when uncertain, and shows no proof", () => {
    given(controlled, joins('guest'), forceStopping)
      .when(attests('owner'))
      .expectRefusal('refused')
      .when(after(10), attests('guest'))
      .expectRefusal('forbidden')
      .when(attests('owner'))
      .expectLatest('stop', { state: 'stopped', supervisorEvidence: 'controller-attestation' })
      .expectStates('cohortProof', []);
  });
});
