import fc from 'fast-check';
import { CAPABILITIES, OPERATIONS } from '../../../libs/contracts/index.js';
import { actorOf } from '../scenario.js';
import { amended, sessionReset } from '../steps.js';
import { FAULTS } from './simulated-host.js';
import type { World } from './world.js';

const DEVICES = ['owner', 'owner/phone', 'colleague', 'colleague/phone', 'guest'];
const GRANTS = [
  [...CAPABILITIES],
  [...CAPABILITIES],
  ['observe'],
  ['observe', 'draft', 'send', 'take-control', 'confirm'],
];

type Choose = <Option>(options: readonly Option[]) => Option;

/** Each with its weight. Whole gestures, such as sending, reach states that single operations seldom would. */
const MOVES: Record<string, [number, (world: World, device: string, choose: Choose) => unknown]> = {
  'any operation': [14, (world, device, choose) => world.ask(device, choose(OPERATIONS), {}, choose)],
  send: [16, (world, device) => world.ask(device, 'create-draft') && world.ask(device, 'prompt')],
  'send a file': [4, sendFile],
  'change the queue': [
    4,
    (world, device, choose) =>
      world.ask(device, 'create-draft') && world.ask(device, choose(['edit-queued', 'cancel-queued'])),
  ],
  answer: [
    7,
    (world, device, choose) =>
      world.ask(device, 'approval', { choice: choose(['allow', 'allow', 'deny', 'permission-change-1']) }),
  ],
  'take control': [4, (world, _device, choose) => takeControl(world, choose(DEVICES))],
  interrupt: [3, (world, device) => world.ask(device, 'interrupt')],
  'force-stop': [2, (world, device) => world.confirm(device, 'force-stop')],
  resume: [14, resume],
  hesitate: [
    1,
    (world, device, choose) =>
      world.ask(device, 'issue-confirmation') &&
      world.ask(device, 'answer-confirmation', { answer: choose(['confirm', 'cancel']) }),
  ],
  repeat: [3, (world) => world.repeat()],
  drop: [2, (world, device) => world.drop(device)],
  'change device': [2, (world, device) => world.attach(`${actorOf(device)}/phone`, device)],
  grant: [
    3,
    (world, device, choose) => world.grant(actorOf(device), choose(GRANTS), choose([5, 100, 86_400])),
  ],
  revoke: [2, (world, device) => world.grant(actorOf(device))],
  archive: [1, (world, _device, choose) => amended({ archived: choose([true, false]) })(world.scenario)],
  wait: [5, (world, _device, choose) => (world.scenario.now += 1000 * choose([1, 10, 10, 60, 900, 7200]))],
  stream: [3, ({ host }) => host.streams()],
  'ask a person': [10, ({ host }) => host.asks(null)],
  'ask the policy': [
    3,
    ({ host }, _device, choose) =>
      host.asks(choose([true, false]), choose(['permission', 'permission', 'input'])),
  ],
  withdraw: [2, ({ host }) => host.withdraws()],
  settle: [6, ({ host }, _device, choose) => host.settles(choose(['finished', 'finished', 'model-error']))],
  fault: [6, ({ host }, _device, choose) => (host.fault = choose(FAULTS))],
  die: [1, ({ host }) => host.dies()],
  'lose the session': [1, ({ scenario }) => (scenario.nativeSessionExists = !scenario.nativeSessionExists)],
};

/** How far the server gets after a move. */
const SEQUELS = {
  settles: [24, (world) => world.settle()],
  lags: [4, () => {}],
  'hears nothing yet': [3, startEffects],
  'crashes before the effect': [
    1,
    (world) => (world.scenario.runDueCommands(), world.crash({ reboot: false })),
  ],
  'crashes after the effect': [
    1,
    (world, choose) => (startEffects(world), world.crash({ reboot: choose([false, true]) })),
  ],
};

const weighted = (table) =>
  fc.constantFrom(...Object.entries(table).flatMap(([name, [weight]]) => Array(weight).fill(name)));

export const moves = fc.array(
  fc.noBias(
    fc.record({
      move: weighted(MOVES),
      device: fc.constantFrom(...DEVICES, ...Array(15).fill('the controller')),
      dice: fc.nat(1_000_000),
      server: weighted(SEQUELS),
    }),
  ),
  { maxLength: 80, size: 'max' },
);

export function play(world: World, { move, device, dice, server }) {
  const choose = (options) => {
    const option = options[dice % options.length];
    dice = Math.floor(dice / (options.length || 1));
    return option;
  };
  const mover =
    device === 'the controller' ? (world.controller ?? takeControl(world, choose(DEVICES))) : device;
  MOVES[move][1](world, mover, choose);
  world.ledger.check();
  SEQUELS[server][1](world, choose);
  world.ledger.check();
}

function startEffects(world: World) {
  world.scenario.runDueCommands();
  world.handOverEffects();
}

function takeControl(world: World, device) {
  if (!world.ask(device, 'takeover') && world.binding.admission === 'closed')
    world.confirm(device, 'acquire-recovery-control');
  return device;
}

function sendFile(world: World, device) {
  const admitted = ['begin-upload', 'append-upload', 'complete-upload', 'create-draft'].every((operation) =>
    world.ask(device, operation),
  );
  if (admitted && world.ask(device, 'update-draft', { attachments: [world.scenario.latest('upload').id] }))
    world.ask(device, 'prompt');
}

function resume(world: World, device, choose) {
  if (world.binding.admission === 'open') return;
  amended({ archived: false })(world.scenario);
  const wayOut = choose(['force-stop', 'attest', 'recover']);
  if (world.binding.state === 'uncertain' && wayOut === 'attest') world.attest(device);
  else if (world.binding.state === 'uncertain' && wayOut === 'force-stop')
    world.confirm(device, 'force-stop');
  else if (!world.confirm(device, 'recover')) sessionReset(world.scenario);
}
