import Database from 'better-sqlite3';
import fc from 'fast-check';
import { Subject } from 'rxjs';
import { moves, play } from '../../../test/conversations/model/moves.js';
import { findWayBack } from '../../../test/conversations/model/way-back.js';
import { World } from '../../../test/conversations/model/world.js';
import {
  after,
  amended,
  asks,
  attests,
  confirmed,
  controlled,
  dispatched,
  dueCommands,
  forceStopping,
  given,
  GONE,
  harnessAsks,
  joins,
  processesEnd,
  reports,
  retries,
  revoked,
  serverRestarts,
  stopped,
  turnChecked,
  turnReports,
  turnSettles,
  working,
} from '../../../test/conversations/steps.js';
import { ConversationStatus, Mark, splitIntoParts } from '../../contracts/index.js';
import { NETWORK_TOOL } from '../../contracts/intents.js';
import { requireValid } from '../../contracts/validation.js';
import { applyEvents, PROJECTIONS } from '../../event-sourcing/index.js';
import { conversationStreams } from '../domain/decider.js';
import { Statuses } from './statuses.js';

/** The last status and the marks, with every decision put down to `owner`. */
function projected(log) {
  const database = new Database(':memory:').exec(PROJECTIONS.get(Statuses).tables);
  const statuses = new Statuses({ store: { database, afterCommit: [] }, changes: new Subject() });
  let state = null;
  log.forEach(({ events, at }, revision) => {
    const step = applyEvents(conversationStreams, state, events, at);
    statuses.reads[0].read({
      ...step,
      id: 'id',
      at,
      head: { revision },
      last: { metadata: { actor: 'owner' } },
    });
    requireValid(ConversationStatus, statuses.find('id'), 'status');
    state = step.state;
  });
  const marks = statuses.changedAfter('id', -1)?.marks ?? [];
  return { status: statuses.find('id'), marks: marks.map((mark) => requireValid(Mark, mark, 'mark')) };
}

const of = (...steps) => projected(given(controlled, steps).scenario.log);
const marksOf = (type, ...steps) => of(steps).marks.filter((mark) => mark.type === type);

const fails = (code?) => turnReports('turn-settled', { outcome: 'model-error', code });
const interrupting = [asks('owner', 'interrupt'), dueCommands];
const interrupted = [interrupting, turnSettles('interrupted'), turnChecked('interrupted')];
const unproved = [forceStopping, processesEnd({ membershipComplete: false })];
const hostLeaves = [(scenario) => void (scenario.reach = 'away'), dueCommands];
const ends = (message, role, block) =>
  reports('message-ended', {
    message,
    role,
    nativeEntry: 'entry',
    content: splitIntoParts([block])[0],
    lastPart: true,
  });

it.each([
  ['nothing', [], 'idle', null, 'send'],
  ['a prompt', [working()], 'working', null, 'interrupt'],
  ['a question', [working(), harnessAsks()], 'needs-you', 'approval', 'answer-approval'],
  ['a retry', [working(), retries(1)], 'working', 'overloaded', 'interrupt'],
  ['a 401', [working(), fails('key-refused')], 'failed', 'key-refused', 'try-again'],
  ['a failure of no known kind', [working(), fails()], 'failed', 'model-error', 'try-again'],
  ['a failure and a turn', [working(), fails(), working(), turnSettles()], 'idle', null, 'send'],
  [
    'a failure and an idle stop',
    [working(), fails(), after(7200), processesEnd()],
    'failed',
    'model-error',
    'resume',
  ],
  ['an interrupt that is under way', [working(), interrupting], 'stopping', 'interrupting', 'force-stop'],
  ['an interrupt', [working(), interrupted], 'idle', 'interrupted', 'send'],
  [
    'an interrupt with no answer',
    [working(), interrupting, after(10)],
    'uncertain',
    'turn-unproved',
    'force-stop',
  ],
  ['a force-stop', [working(), stopped], 'stopped', 'force-stopped', 'resume'],
  ['a force-stop with no proof', [unproved], 'uncertain', 'stop-unproved', 'force-stop'],
  [
    'a force-stop over a prompt in flight',
    [dispatched(), stopped],
    'uncertain',
    'delivery-unknown',
    'resume',
  ],
  ['idleness', [after(7200), processesEnd()], 'stopped', 'idle', 'resume'],
  ['a restart', [serverRestarts, dueCommands, processesEnd()], 'stopped', 'host-restarted', 'resume'],
  [
    'a crash',
    [reports('harness-lost', { problem: 'Gone.' }), dueCommands, processesEnd()],
    'failed',
    'harness-lost',
    'resume',
  ],
  ['archiving', [amended({ archived: true }), dueCommands, processesEnd()], 'stopped', 'archived', 'restore'],
  ['a resume', [stopped, confirmed('owner', 'recover')], 'working', 'starting', 'force-stop'],
  ['the loss of its host', [working(), hostLeaves], 'uncertain', 'host-away', undefined],
])('has a status after %s', (_what, steps, state, code, next) => {
  const { status } = of(steps);
  expect([status.state, status.code, status.next[0]]).toEqual([state, code, next]);
});

it('says since when the state has held, whatever its reason has been', () => {
  expect(of(after(5), working(), after(5), retries(1)).status).toMatchObject({
    since: '2030-01-01T00:00:05.000Z',
    retry: { attempt: 1, maxAttempts: 3, nextAt: '2030-01-01T00:00:12.000Z' },
  });
});

describe('a call', () => {
  const asked = (verdicts = {}) => [
    working(),
    reports('tool-started', { message: 'result', call: 'call', name: 'bash' }),
    harnessAsks('call', { verdicts }),
  ];
  const allowed = [asked(), asks('owner', 'approval')];
  const result = (outcome, isError) => [
    reports('tool-ended', { message: 'result', outcome, isError }),
    ends('result', 'tool', { type: 'tool-result', call: 'call', text: '', isError }),
  ];

  it.each([
    ['Waiting for approval', [asked()]],
    ['Running', [allowed]],
    ['Done', [allowed, result('completed', false)]],
    ['Failed', [allowed, result('completed', true)]],
    [
      'Denied by owner',
      [asked(), asks('owner', 'approval', { choice: 'deny' }), result('not-started', true)],
    ],
    ['Denied by the policy (deny)', [asked({ ask: { allow: false, rule: 'deny' } }), stopped]],
    ['Never started', [asked(), interrupted]],
    [
      'Never started',
      [
        working(),
        ends('answer', 'assistant', { type: 'tool-call', call: 'call', name: 'bash', argumentsText: '' }),
        fails(),
      ],
    ],
    ['Cut off', [allowed, interrupting, result('completed', true)]],
    ['Cut off', [allowed, stopped]],
  ])('reads "%s"', (text, steps) => {
    expect(marksOf('call', steps)).toMatchObject([{ id: 'call', text }]);
  });

  it('is named by the stop that cut it off, which a resume leaves in place', () => {
    const proof = processesEnd({ members: [{ ...GONE, command: 'sleep' }] });
    expect(marksOf('stop', allowed, forceStopping, proof, confirmed('owner', 'recover'))).toMatchObject([
      {
        text: 'owner force-stopped the agent.',
        outcome: 'proved',
        after: 'result',
        uncertainCalls: ['call'],
        processes: [{ pid: 7, command: 'sleep' }],
      },
    ]);
  });
});

it('keeps the denial of a connection', () => {
  const denied = [
    working(),
    harnessAsks('host', { tool: NETWORK_TOOL }),
    asks('owner', 'approval', { choice: 'deny' }),
  ];
  expect(marksOf('denial', denied)).toMatchObject([{ text: 'A connection was denied by owner.' }]);
});

it('keeps an attestation apart from a proof', () => {
  expect(marksOf('stop', unproved, attests('owner'))).toMatchObject([
    { outcome: 'attested', attestation: { by: 'owner', statement: 'I looked.' } },
  ]);
});

it('marks an answer as cut off, unless its turn finished in spite of the interrupt', () => {
  const answering = [working(), reports('message-started', { message: 'answer', role: 'assistant' })];
  const endsLate = [answering, interrupting, ends('answer', 'assistant', { type: 'text', text: 'Half' })];
  expect(marksOf('cut-answer', answering, stopped)).toMatchObject([{ message: 'answer' }]);
  expect(marksOf('cut-answer', endsLate, turnSettles('interrupted'))).toMatchObject([{ message: 'answer' }]);
  expect(marksOf('cut-answer', endsLate, turnSettles())).toEqual([]);
});

it('has one mark for the retries of one call to the model', () => {
  const marks = marksOf('retry', working(), [1, 2, 3, 1].map(retries));
  expect(marks.map(({ attempt, notices }) => [attempt, notices.length])).toEqual([
    [3, 3],
    [1, 1],
  ]);
});

it('says who took control, and who lost it', () => {
  expect(
    marksOf('control', joins('guest'), asks('guest', 'takeover'), revoked('guest')).map(({ text }) => text),
  ).toEqual([
    'owner took control.',
    'guest took control from owner.',
    'guest lost control, because owner ended their grant.',
  ]);
});

it('leaves no call or stop under way once a conversation is idle, whatever came before', () => {
  const property = fc.property(moves, (sequence) => {
    const world = new World();
    for (const move of sequence) play(world, move);
    findWayBack(world);
    const { status, marks } = projected(world.scenario.log);
    expect(status.state).toBe('idle');
    expect(
      marks.filter((mark) => /queued|waiting|running|under-way/.test(mark.state ?? mark.outcome)),
    ).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});
