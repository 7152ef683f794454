import {
  active,
  after,
  asks,
  processesEnd,
  confirmed,
  confirms,
  controlled,
  dispatched,
  dueCommands,
  given,
  queued,
  reports,
  serverRestarts,
  sessionLost,
  sessionReset,
  stopped,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

const unasked = { mode: 'force-stop', request: null };
const recovers = confirmed('owner', 'recover');
const settled = [controlled, working(), turnSettles()];
const sessionCount = (scenario) =>
  new Set(scenario.all('binding').map(({ nativeSession }) => nativeSession)).size;

describe('a run', () => {
  it('is stopped when it is not ready in 60 s, and a late start changes nothing', () => {
    given(after(59))
      .expectPending({ type: 'start', resume: false })
      .when(after(1))
      .expectLatest('stop', unasked)
      .expectPending({ type: 'force-stop' })
      .when(reports('harness-ready'))
      .expectNothingStored();
  });

  it.each([
    ['the harness dies', reports('harness-lost', { problem: 'It died.' })],
    ['the host restarts', serverRestarts],
  ])('leaves nothing working when %s', (_when, fault) => {
    given(controlled, working(), queued('owner', 'next'))
      .when(fault, dueCommands, processesEnd())
      .expectLatest('stop', { ...unasked, state: 'stopped' })
      .expectStates('queueItem', ['failed', 'recovered-as-draft']);
  });

  it('is stopped after 2 idle hours, counted from the end of its turn', () => {
    given(controlled, working(), after(9000), turnSettles())
      .when(after(7199))
      .expectStates('stop', [])
      .when(after(1))
      .expectLatest('stop', unasked);
  });

  it('is never stopped for idleness where no proof can be had', () => {
    given(
      controlled,
      stopped,
      (scenario) => void (scenario.seat.idleStopSeconds = null),
      recovers,
      reports('harness-ready'),
    )
      .when(after(1e6))
      .expectNothingStored();
  });

  it('ignores an observation that is repeated, or is of another run or incarnation', () => {
    const starts = (message, address) => reports('message-started', { message, role: 'assistant' }, address);
    given(active, starts('one', { number: 500 }))
      .when(
        starts('two', { number: 500 }),
        starts('two', { number: 501, execution: 'earlier' }),
        starts('two', { number: 501, incarnation: 'later' }),
      )
      .expectNothingStored();
  });
});

describe('recover', () => {
  it('reserves a new run on the same native session, under the same controller', () => {
    given(settled, stopped)
      .when(recovers)
      .expectPending({ type: 'start', resume: true })
      .expectThat(sessionCount, 1)
      .when(reports('harness-ready'))
      .expectStates('binding', ['stopped', 'active'])
      .expectLatest('receipt', { state: 'finished' })
      .when(dispatched())
      .expectPending({ type: 'prompt' });
  });

  it('starts one process when two race', () => {
    const story = given(settled, stopped, confirms('owner', 'recover'), confirms('owner', 'recover'));
    const { target } = story.scenario;
    story
      .when(asks('owner', 'recover'), asks('owner', 'recover', {}, { target }))
      .expectRefusal('wrong-target')
      .expectStates('binding', ['stopped', 'reserved']);
  });

  it('needs the stop that ended the run, and a seat that is ready', () => {
    given(settled, stopped, confirms('owner', 'recover'))
      .when(asks('owner', 'recover', { stop: 'another' }))
      .expectRefusal('stop-mismatch')
      .when(asks('owner', 'recover', {}, { lookups: { recovery: undefined } }))
      .expectRefusal('seat-unavailable');
  });

  it('refuses a missing native session until it is reset', () => {
    given(settled)
      .when(sessionReset)
      .expectRefusal('refused')
      .when(stopped, sessionLost, recovers)
      .expectRefusal('native-session-missing')
      .when(sessionReset, recovers)
      .expectPending({ resume: false })
      .expectThat(sessionCount, 2);
  });

  it('starts afresh when no turn ever settled and there is no session', () => {
    given(controlled, working(), stopped, sessionLost).when(recovers).expectPending({ resume: false });
  });

  it('resumes a first turn that was cut off, but not again if that fails to start', () => {
    given(controlled, working(), stopped)
      .when(recovers)
      .expectPending({ resume: true })
      .when(reports('harness-lost', { problem: 'Unreadable.' }))
      .expectLatest('receipt', { state: 'failed', reasonCode: 'start-failed' })
      .when(dueCommands, processesEnd(), recovers)
      .expectPending({ resume: false });
  });
});
