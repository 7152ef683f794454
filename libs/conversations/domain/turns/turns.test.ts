import {
  controlled,
  dispatched,
  dueCommands,
  given,
  queued,
  turnReports,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

it.each([
  ['fails with a model error', working(), turnSettles('model-error')],
  ['is aborted by its harness', working(), turnSettles('interrupted')],
  ['cannot be delivered', dispatched(), turnReports('prompt-refused', { problem: 'No.' })],
])('gives the queue back when the prompt before it %s', (_, begins, ends) => {
  given(controlled, begins, queued('owner', 'second'), queued('owner', 'third'))
    .when(ends, dueCommands)
    .expectPending()
    .expectDrafts('owner', ['second', 'third']);
});
