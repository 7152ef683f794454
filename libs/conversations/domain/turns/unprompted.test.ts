import {
  after,
  controlled,
  dispatched,
  dueCommands,
  given,
  harnessAsks,
  queued,
  reports,
  stopped,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

const begins = reports('own-turn-started', { item: 'own' });
const ends = (fields = {}) => reports('own-turn-ended', { item: 'own', outcome: 'finished', ...fields });
const background = (state) => reports('background-changed', { call: 'call', state });
const promptStates = ({ state }) => state.queue.map((item) => item.state);

it("holds back the queue and the idle stop during a turn of the agent's own, even one that fails", () => {
  given(controlled, begins, after(9000), queued('owner', 'next'), dueCommands)
    .expectThat(promptStates, ['queued'])
    .when(ends({ outcome: 'model-error' }), dueCommands)
    .expectPending({ type: 'prompt' });
});

it('leaves a dispatched prompt waiting, and hands it the approvals of its subagents', () => {
  given(controlled, dispatched(), begins, harnessAsks(), ends({ goesOn: true }))
    .expectThat(promptStates, ['dispatched'])
    .expectThat(({ state }) => state.questions.length, 1);
});

it('counts idleness from the end of background work', () => {
  given(controlled, working(), background('background'), turnSettles(), after(9000), background('done'))
    .when(after(7199))
    .expectStates('stop', [])
    .when(after(1))
    .expectLatest('stop', { mode: 'force-stop' });
});

it('ends both with a stop', () => {
  given(controlled, background('background'), begins, stopped).expectThat(
    ({ state }) => [state.run.ownTurn, state.calls[0].background],
    [null, 'cut-off'],
  );
});
