import fc from 'fast-check';
import { OPERATIONS, recordSchemas } from '../../../libs/contracts/index.js';
import * as rules from '../rules.js';
import { moves, play } from './moves.js';
import { replay } from './stored-form.js';
import { findWayBack } from './way-back.js';
import { World } from './world.js';

const seed = Number(process.env.MODEL_SEED ?? 1);
const numRuns = Number(process.env.MODEL_RUNS ?? 100);

function invariantsHold(rulesInForce, onEnd?) {
  return fc.property(moves, fc.integer({ min: 1, max: 20 }), (sequence, snapshotEvery) => {
    const world = new World(rulesInForce);
    for (const actor of ['colleague', 'guest']) world.grant(actor, undefined);
    world.settle();
    for (const move of sequence) play(world, move);
    onEnd?.(world.scenario);
    findWayBack(world);
    replay(world.scenario, snapshotEvery);
  });
}

it(
  'holds the invariants through random operations, faults and crashes',
  () => {
    const reached = new Set();
    const note = ({ history, events, state }) => {
      for (const record of history) {
        reached.add(`${record.kind} ${record.state ?? record.command?.operation}`);
        if (record.kind === 'stop') reached.add(`grounds ${record.supervisorEvidence}`);
      }
      for (const { type } of events) reached.add(`event ${type}`);
      reached.add(`way back from ${state.binding.state}`);
    };
    fc.assert(invariantsHold(rules, note), { seed, numRuns });

    const statesOf = (kind) => recordSchemas[kind].properties.state.enum;
    const kinds = [
      'binding',
      'grant',
      'connection',
      'confirmation',
      'draft',
      'upload',
      'queueItem',
      'approval',
      'nativeDecision',
      'stop',
    ];
    const expected = [
      ...kinds.flatMap((kind) => statesOf(kind).map((state) => `${kind} ${state}`)),
      ...OPERATIONS.map((operation) => `request ${operation}`),
      ...statesOf('binding').map((state) => `way back from ${state}`),
      'grounds boot-changed',
      'grounds controller-attestation',
      'event disconnected',
    ];
    // Reads leave no record. The other two need 200 drafts and a corrupt file, and have decider tests.
    const outOfReach = [
      'request observe',
      'request list-drafts',
      'queueItem recovery-failed',
      'upload rejected',
    ];
    expect(expected.filter((state) => !reached.has(state) && !outOfReach.includes(state))).toEqual([]);
  },
  numRuns * 1000,
);

const admitting = (change) => ({
  admit: (conversation, submission, context) => change(rules.admit(conversation, submission, context)),
});

const BROKEN_RULES = [
  [
    'one controller',
    'every connection counts as the controller',
    {
      admit: (conversation, submission, context) =>
        rules.admit(asControlledBy(conversation, submission.request.connection), submission, context),
      clientView: (conversation, viewer) =>
        rules.clientView(asControlledBy(conversation, viewer.connection), viewer),
    },
  ],
  [
    'one live binding',
    'incomplete membership counts as proof',
    {
      observe: (conversation, numbered, context) => {
        const { observation } = numbered;
        const believed =
          observation.type === 'cohort-ended' ? { ...observation, membershipComplete: true } : observation;
        return rules.observe(conversation, { ...numbered, observation: believed }, context);
      },
    },
  ],
  [
    'no prompt delivered twice',
    'a restarted host is given the old prompt',
    {
      pendingEffects: (conversation, incarnation) => [
        ...rules
          .pendingEffects(conversation, conversation.run.incarnation)
          .filter(({ type }) => type === 'prompt'),
        ...rules.pendingEffects(conversation, incarnation),
      ],
    },
  ],
  [
    'no text lost',
    'a waiting prompt is ended, not returned',
    admitting((events) =>
      events.map((event) => (event.type === 'prompt-returned' ? { ...event, type: 'turn-cut-off' } : event)),
    ),
  ],
  [
    'no tool run without a decision',
    'a denial opens the gate',
    admitting((events) =>
      events.map((event) => (event.type === 'decision-answered' ? { ...event, allow: true } : event)),
    ),
  ],
  [
    'nothing private shown to another actor',
    'an unsent upload goes to everyone',
    {
      visibleTo: (actor, records) =>
        rules.visibleTo(
          actor,
          records.map((addressed) =>
            addressed.record.kind === 'upload' ? { ...addressed, owner: null } : addressed,
          ),
        ),
    },
  ],
  [
    'clientView agrees with admission',
    'the view takes admission to be open',
    {
      clientView: (conversation, viewer) =>
        rules.clientView(
          { ...conversation, binding: { ...conversation.binding, admission: 'open' } },
          viewer,
        ),
    },
  ],
  [
    'replay equals live state',
    'an event holds a number that JSON cannot',
    {
      createConversation: ({ placement, ...conversation }, context) =>
        rules.createConversation(
          {
            ...conversation,
            placement: { ...placement, seat: { ...placement.seat, idleStopSeconds: Infinity } },
          },
          context,
        ),
    },
  ],
  [
    'every state has a way back',
    'a stop never times out',
    {
      nextCommandAt: (conversation, host) =>
        conversation.run.stopping?.begun ? Infinity : rules.nextCommandAt(conversation, host),
    },
  ],
];

it.each(BROKEN_RULES)('sees "%s" fail when %s', (invariant, _fault, broken) => {
  const { errorInstance } = fc.check(invariantsHold({ ...rules, ...broken }), {
    seed: 1,
    numRuns: 300,
    endOnFailure: true,
  });
  expect(errorInstance?.message).toContain(`Broken: ${invariant}.`);
});

function asControlledBy(conversation, controllerConnection) {
  const { binding } = conversation;
  return binding.controllerConnection
    ? { ...conversation, binding: { ...binding, controllerConnection } }
    : conversation;
}
