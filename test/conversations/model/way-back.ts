import { amended, sessionReset } from '../steps.js';
import { hold } from './violation.js';
import type { World } from './world.js';

/** With the faults over, the creator brings the conversation to a finished prompt, by ordinary means alone. */
export function findWayBack(world: World) {
  const { scenario, host } = world;
  const must = (succeeded, what) => {
    hold('every state has a way back', succeeded, { failed: what, binding: world.binding });
    world.settle();
  };
  const inControl = () => scenario.view('owner').controlMode === 'controller';

  host.fault = null;
  world.settle();
  scenario.now += 60_000;
  world.settle();
  must(!amended({ archived: false })(scenario) && world.attach('owner'), 'attach');
  const open = world.binding.admission === 'open';
  if (!inControl())
    must(
      open ? world.ask('owner', 'takeover') : world.confirm('owner', 'acquire-recovery-control'),
      'take control',
    );
  if (open) must(world.ask('owner', 'interrupt'), 'interrupt');
  if (world.binding.admission === 'closed') {
    if (world.binding.state !== 'stopped') must(world.confirm('owner', 'force-stop'), 'force-stop');
    if (!scenario.nativeSessionExists) must(!sessionReset(scenario), 'reset');
    must(world.confirm('owner', 'recover'), 'recover');
  }

  must(world.ask('owner', 'create-draft') && world.ask('owner', 'prompt'), 'prompt');
  host.settles('finished');
  world.settle();
  const arrived = host.promptsReceived.at(-1)?.text === scenario.latest('frozenPayload').text;
  must(arrived && scenario.latest('queueItem').state === 'finished', 'finish');
}
