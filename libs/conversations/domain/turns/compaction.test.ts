import {
  act,
  after,
  asks,
  controlled,
  dueCommands,
  given,
  queued,
  stopped,
  working,
} from '../../../../test/conversations/steps.js';
import { requestCompaction, requireCompacted, runningCompaction } from './compaction.js';

const requested = act((scenario) =>
  scenario.decide((state, context) => requestCompaction(state, 'owner', undefined, context)),
);
const ends = (problem) => (scenario) =>
  scenario.observe({ type: 'compaction-ended', compaction: runningCompaction(scenario.state), problem });
const outcome = act(({ state }) => requireCompacted(state));

it('is handed over once, and holds back the queue and the idle stop until it ends', () => {
  given(controlled, requested, requested, after(7200), queued('owner', 'next'), dueCommands)
    .expectPending({ type: 'compact' })
    .when(ends(null), dueCommands, outcome)
    .expectPending({ type: 'prompt' });
});

it('needs an agent that is running and idle', () => {
  given(controlled, working()).when(requested).expectRefusal('refused');
  given(controlled, stopped).when(requested).expectRefusal('refused');
});

it('reaches the host before an interrupt does', () => {
  given(controlled, requested, asks('owner', 'interrupt'), dueCommands).expectPending(
    { type: 'compact' },
    { type: 'interrupt' },
  );
});

it.each([
  ['the harness fails', ends('Too short.')],
  ['the agent is stopped', stopped],
])('is over, and no success, when %s', (_, ending) => {
  given(controlled, requested, ending)
    .expectThat(({ state }) => runningCompaction(state), null)
    .when(outcome)
    .expectRefusal('refused');
});
