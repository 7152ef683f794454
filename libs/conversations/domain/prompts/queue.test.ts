import {
  act,
  active,
  after,
  asks,
  processesEnd,
  confirmed,
  controlled,
  dispatched,
  drafted,
  dueCommands,
  given,
  joins,
  queued,
  reports,
  resumes,
  serverRestarts,
  times,
  turnReports,
  turnSettles,
  working,
} from '../../../../test/conversations/steps.js';

it('takes a prompt and its receipt through each state', () => {
  const path = ['queued', 'dispatched', 'acknowledged', 'working', 'finished'];
  given(controlled, dispatched())
    .when(
      turnReports('prompt-acknowledged'),
      turnReports('turn-started'),
      turnReports('prompt-acknowledged'),
      turnSettles(),
    )
    .expectPath('queueItem', path)
    .expectPath('receipt', path);
});

it('gives the harness one prompt at a time, in order', () => {
  given(controlled, working(), queued('owner', 'second'), queued('owner', 'third'), dueCommands)
    .expectPending()
    .when(turnSettles(), dueCommands)
    .expectStates('queueItem', ['finished', 'dispatched', 'queued'])
    .expectPending({ text: 'second' });
});

it('refuses a blank prompt', () => {
  given(controlled).when(queued('owner', ' \n')).expectRefusal('draft-empty');
});

it('edits a waiting prompt in its place', () => {
  given(controlled, queued('owner', 'tpyo'), drafted('owner', 'typo'))
    .when(asks('owner', 'edit-queued', { revision: 9 }))
    .expectRefusal('stale-revision')
    .when(asks('owner', 'edit-queued'), dueCommands)
    .expectPending({ text: 'typo' });
});

describe('a prompt that is held for an edit', () => {
  const held = (isHeld) =>
    act((scenario) =>
      scenario.decide((state) => scenario.rules.holdPrompt(state, scenario.all('queueItem')[1].id, isHeld)),
    );
  const outlastsTheTurn = [
    controlled,
    working(),
    queued('owner', 'tpyo'),
    held(true),
    turnSettles(),
    dueCommands,
  ];

  it('starts only once it is edited', () => {
    given(outlastsTheTurn)
      .expectLatest('queueItem', { state: 'queued', failureReason: 'being-edited' })
      .when(drafted('owner', 'typo'), asks('owner', 'edit-queued'), dueCommands)
      .expectPending({ text: 'typo' })
      .when(held(true))
      .expectRefusal('refused');
  });

  it('keeps those behind it waiting until it is released', () => {
    given(outlastsTheTurn, queued('owner', 'behind'), dueCommands)
      .expectPending()
      .when(held(false), dueCommands)
      .expectPending({ text: 'tpyo' });
  });

  it('comes back unsent when the agent is stopped for idleness', () => {
    given(outlastsTheTurn).when(after(7200)).expectStates('queueItem', ['finished', 'recovered-as-draft']);
  });
});

it('makes a plain draft of a cancelled prompt, which is not among those that came back', () => {
  given(controlled, queued('owner', 'wanted'), queued('owner', 'unwanted'))
    .when(asks('owner', 'cancel-queued'), asks('owner', 'interrupt'))
    .expectThat(
      ({ state }) => state.drafts.map(({ text, recoveredFrom }) => [text, recoveredFrom !== null]),
      [
        ['unwanted', false],
        ['wanted', true],
      ],
    );
});

it.each(['edit-queued', 'cancel-queued'])('tells %s that it lost the race with dispatch', (operation) => {
  given(controlled, dispatched(), queued('owner', 'second'), drafted('owner', 'better'))
    .when((scenario) => asks('owner', operation, { item: scenario.all('queueItem')[0].id })(scenario))
    .expectRefusal('not-queued');
});

it('holds 100 prompts, and returns them all in order', () => {
  const texts = Array.from({ length: 100 }, (_, place) => `prompt ${place}`);
  given(
    controlled,
    texts.map((text) => queued('owner', text)),
  )
    .when(queued('owner', 'one more'))
    .expectRefusal('queue-full')
    .when(asks('owner', 'interrupt'))
    .expectDrafts('owner', ['one more', ...texts]);
});

describe('a prompt that does not run', () => {
  const heldTexts = ({ state }) => state.payloads.map(({ text }) => text);

  it('is dispatch-refused when its grant lapsed while it waited', () => {
    given(active, joins('guest', undefined, 5), asks('guest', 'takeover'), queued('guest', 'late'))
      .when(after(5))
      .expectLatest('queueItem', { state: 'dispatch-refused', failureReason: 'not-granted' })
      .expectThat(heldTexts, ['late']);
  });

  it('is dispatch-refused when the host refuses it, and becomes a draft once a later one has run', () => {
    given(controlled, dispatched())
      .when(turnReports('prompt-refused', { problem: 'No room.' }))
      .expectLatest('receipt', { state: 'dispatch-refused', reasonCode: 'host-refused' })
      .expectThat(heldTexts, ['first'])
      .when(queued('owner', 'later'), dueCommands, turnSettles())
      .expectThat(heldTexts, [])
      .expectDrafts('owner', ['first']);
  });

  it('leaves nothing behind once it is sent again', () => {
    given(controlled, dispatched(), turnReports('prompt-refused', { problem: 'No room.' }))
      .when(working(), turnSettles())
      .expectThat(heldTexts, [])
      .expectDrafts('owner', []);
  });

  it('stays open only while it is among the latest 100 that never ran', () => {
    const refused = (text) => [
      queued('owner', text),
      dueCommands,
      turnReports('prompt-refused', { problem: 'No.' }),
    ];
    const later = Array.from({ length: 100 }, (_, place) => `later ${place}`);
    given(controlled, refused('oldest'), later.map(refused))
      .expectThat(heldTexts, later)
      .expectStates('queueItem', Array(101).fill('dispatch-refused'));
  });

  it('is delivery-unknown after a crash, and is never sent again', () => {
    given(controlled, dispatched())
      .when(serverRestarts)
      .expectPending()
      .when(
        dueCommands,
        processesEnd(),
        resumes('owner'),
        confirmed('owner', 'recover'),
        reports('harness-ready'),
        dueCommands,
      )
      .expectStates('queueItem', ['delivery-unknown'])
      .expectPending()
      .expectThat(heldTexts, ['first']);
  });

  it('is recovery-failed when there is no room for its draft, and outlasts the turn before it', () => {
    given(
      controlled,
      working(),
      queued('owner', 'fits'),
      queued('owner', 'does not'),
      times(199, drafted('owner', 'more')),
    )
      .when(asks('owner', 'interrupt'), turnSettles('interrupted'))
      .expectStates('queueItem', ['failed', 'recovered-as-draft', 'recovery-failed'])
      .expectLatest('stop', { queueDrafts: [expect.any(String)], queueFailures: [expect.any(String)] })
      .expectThat(heldTexts, ['does not']);
  });
});
