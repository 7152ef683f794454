import {
  active,
  after,
  amended,
  asks,
  processesEnd,
  confirmed,
  controlled,
  drafted,
  dueCommands,
  forceStopping,
  given,
  reports,
  stopped,
  working,
} from '../../../../test/conversations/steps.js';

it.each([
  ['unverified', 'observer', []],
  ['available', 'controller', controlled],
  ['unverified', 'controller', [controlled, forceStopping, after(10)]],
  ['offline', 'controller', [controlled, stopped]],
  ['error', 'observer', [reports('harness-lost', { problem: 'It died.' }), dueCommands, processesEnd()]],
])('lists a conversation as %s to its %s', (availability, controlMode, steps) => {
  given(steps).expectThat((scenario) => scenario.listed('owner'), { availability, controlMode });
});

it('lists it as denied to one who has no grant', () => {
  given(active).expectThat((scenario) => scenario.listed('admin'), {
    availability: 'denied',
    controlMode: 'unavailable',
    currentView: { connection: 'none' },
  });
});

it('stops an archived conversation, and keeps it read-only until it is restored', () => {
  given(controlled, working(), amended({ archived: true }), dueCommands, processesEnd())
    .expectThat((scenario) => scenario.listed('owner'), { readOnly: true, availability: 'offline' })
    .when(drafted('owner', 'more'))
    .expectRefusal('archived')
    .when(confirmed('owner', 'recover'))
    .expectRefusal('archived')
    .when(amended({ archived: false }), asks('owner', 'recover'))
    .expectAdmitted();
});
