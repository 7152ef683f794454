import { describeEachHarness } from '../support/harnesses.js';
import { shell } from '../support/scripted-model.js';
import { said, Stage } from '../support/stage.js';
import { finishTurn, loggedEvents } from './scenes.js';

const stage = new Stage({ config: 'seats: {pi: {policy: auto}}' });
const [LINES, LINE_BYTES] = [5000, 42];

// Claude Code streams no output.
describeEachHarness(
  'a command that prints more than the harness keeps',
  (harness) => {
    it('costs under 3 bytes for each byte, in the log and on the wire', async () => {
      const { id, session } = await stage.conversation(harness);
      const stored = async () => JSON.stringify(await loggedEvents(stage, id)).length;
      const before = await stored();
      const events: string[] = [];
      session.events$.subscribe((event) => events.push(JSON.stringify(event)));

      const print = `for n in $(seq 0 99); do seq -f %0${LINE_BYTES - 1}g $((n * 50 + 1)) $((n * 50 + 50)); sleep 0.04; done`;
      await finishTurn(session, stage.model.prompt(shell(print)));

      expect(said(session, 'tool').join('')).toContain(`0${LINES}\n`);
      expect(events.filter((event) => event.includes('"tool-update"')).length).toBeGreaterThan(3);
      expect(events.join('').length).toBeLessThan(3 * LINES * LINE_BYTES);
      expect((await stored()) - before).toBeLessThan(3 * LINES * LINE_BYTES);
    });
  },
  ['pi'],
);
