import { controllerOf, DecklogError, type Session } from '../../../libs/client/index.js';
import { client } from '../api/client.js';

/** Sends the agent the conflict or the failed check of the last landing. */
export async function handOver(session: Session): Promise<void> {
  const prompt = (await client.landings.get(session.conversation)).landing?.failure?.prompt;
  if (!prompt) throw new DecklogError('refused', 'Its last landing met no conflict and no failed check.');
  const { binding, grant, connection } = session.state;
  const controller = controllerOf(session.state);
  if (binding?.state === 'active' && controller?.id !== connection) {
    if (controller && controller.actor !== grant?.actor)
      throw new DecklogError(
        'refused',
        `${controller.actor} has control.`,
        'Take over in the conversation first.',
      );
    await session.takeOver();
    await session.until((state) => state.binding?.controllerGeneration !== binding.controllerGeneration);
  }
  await session.resumeAndSend(prompt);
}
