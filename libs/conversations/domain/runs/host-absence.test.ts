import {
  after,
  asks,
  attests,
  processesEnd,
  confirmed,
  controlled,
  dueCommands,
  given,
  harnessAsks,
  queued,
  serverRestarts,
  turnChecked,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

const reach = (state) => [(scenario) => void (scenario.reach = state), dueCommands];
const [hostLeaves, hostMoves, hostReturns] = ['away', 'elsewhere', 'held'].map(reach);
const NOTICE = ['message-start', 'message-end'];

describe('while a host is away', () => {
  it('says so once, holds the queue, and dispatches when it is back', () => {
    given(controlled)
      .when(hostLeaves, after(1))
      .expectEvents(['disconnected', ...NOTICE])
      .when(queued('owner', 'next'), dueCommands)
      .expectStates('queueItem', ['queued'])
      .when(hostReturns)
      .expectThat(({ events }) => events.filter(({ type }) => type === 'reconciled').length, 1)
      .expectPending({ type: 'prompt' });
  });

  it('does not stop an idle agent', () => {
    given(controlled, hostLeaves).when(after(10_000)).expectStates('stop', []);
  });

  it('refuses an approval, which is still there afterwards', () => {
    given(controlled, working(), harnessAsks(), hostLeaves)
      .when(asks('owner', 'approval'))
      .expectRefusal('host-away')
      .when(hostReturns, asks('owner', 'approval'))
      .expectPending({ type: 'answer', allow: true });
  });

  it('leaves an interrupt uncertain, and hands it over without a permission that it overtook', () => {
    given(controlled, working(), harnessAsks(), asks('owner', 'approval'), hostLeaves)
      .when(asks('owner', 'interrupt'), dueCommands)
      .expectLatest('stop', { state: 'uncertain' })
      .when(hostReturns)
      .expectPending({ type: 'interrupt' })
      .when(turnChecked('interrupted'))
      .expectPath('stop', ['requested', 'fenced', 'uncertain', 'turn-interrupted']);
  });

  const stranded = [controlled, working(), hostLeaves, confirmed('owner', 'force-stop'), dueCommands];

  it('leaves a force-stop uncertain, and keeps what the agent did before it came through', () => {
    given(stranded)
      .expectLatest('binding', { state: 'uncertain' })
      .when(turnSettles(), hostReturns)
      .expectPending({ type: 'force-stop' })
      .when(processesEnd())
      .expectLatest('binding', { state: 'stopped' })
      .expectStates('queueItem', ['finished']);
  });

  it('closes the turn when a force-stop is attested', () => {
    given(stranded).when(attests('owner')).expectStates('queueItem', ['failed']);
  });

  it('stops the run if the host comes back restarted', () => {
    given(controlled, working(), hostLeaves)
      .when(serverRestarts, hostReturns)
      .expectPending({ type: 'force-stop' })
      .expectThat(({ events }) => events.filter(({ type }) => type === 'reconciled'), []);
  });
});

it("leaves a run's due commands to the server that holds its host", () => {
  given(controlled, queued('owner', 'next')).when(hostMoves, after(10_000)).expectNothingStored();
});
