import { resolve } from 'node:path';
import type { DecklogClient } from '../../../libs/client/index.js';

const ROUNDS_PER_TURN = 33;
/** A prompt, and three entries a round. */
export const ENTRIES_PER_TURN = 1 + 3 * ROUNDS_PER_TURN;

export const TALKATIVE_SEAT = {
  talkative: { harness: 'pi', executable: resolve('test/cockpit/talkative/pi') },
};

export async function longConversation(
  owner: DecklogClient,
  turns: number,
): Promise<{ id: string; lastWords: string }> {
  const { conversation: id } = await owner.createConversation({ seat: 'talkative', workspace: 'main' });
  const session = await owner.attach(id);
  await session.takeOver();
  for (let turn = 0; turn < turns; turn += 1) {
    await (
      await session.send(`${turn * ROUNDS_PER_TURN + 1} ${(turn + 1) * ROUNDS_PER_TURN}`)
    ).ended;
  }
  session.close();
  return { id, lastWords: `End of round ${turns * ROUNDS_PER_TURN}.` };
}
