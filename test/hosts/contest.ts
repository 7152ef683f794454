import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { RejectedError, type SentPrompt, type Session } from '../../libs/client/index.js';
import { CAPABILITIES, type Harness } from '../../libs/contracts/index.js';
import { hold, say, saySlowly, shell, type Hold } from '../support/scripted-model.js';
import { FAR_FUTURE, type Person } from '../support/stage.js';
import type { Cluster } from './cluster.js';
import type { HostProcess } from './host-process.js';

export const SPEECH = 'Half way: one two three four five six seven eight';
const WRITE_PACE_MS = 300;

interface Turn {
  prompt: string;
  sent: SentPrompt;
  pause: Hold;
}

/** One conversation in which two people, one on each server, race for control before each turn. */
export class Contest {
  readonly turns: Turn[] = [];

  private constructor(
    private readonly cluster: Cluster,
    readonly host: HostProcess,
    readonly id: string,
    readonly people: Person[],
    readonly sessions: Session[],
  ) {}

  static async start(cluster: Cluster, host: HostProcess, seat: Harness): Promise<Contest> {
    const people = await Promise.all([cluster.person(0), cluster.person(1)]);
    const { conversation: id } = await people[0].createConversation({ seat, workspace: host.name });
    await people[0].createGrant(id, {
      actor: people[1].id,
      capabilities: [...CAPABILITIES],
      expiresAt: FAR_FUTURE,
    });
    return new Contest(
      cluster,
      host,
      id,
      people,
      await Promise.all(people.map((person) => person.attach(id))),
    );
  }

  /** The lines that the turns' tool calls have written, one for each time that one ran. */
  get toolRuns(): string[] {
    return readFileSync(join(this.host.workspace, 'runs.log'), 'utf8').trimEnd().split('\n');
  }

  /** Resolves once the model has been asked, and has stopped in mid-sentence. */
  async begin(beforeSending?: () => void): Promise<void> {
    const pause = hold();
    const prompt = this.cluster.model.prompt(
      say('Half way: ', pause),
      saySlowly(SPEECH.replace('Half way: ', ''), 30),
      shell(`printf 'turn ${this.turns.length}\\n' | tee -a runs.log`),
    );
    await Promise.all(this.sessions.map((session) => session.takeOver().catch(unlessRejected)));
    // Both send the same prompt, so it would run twice if both had control.
    const drafts = await Promise.all(this.sessions.map((session) => session.createDraft(prompt)));
    beforeSending?.();
    const outcomes = await Promise.all(
      this.sessions.map((session, index) => session.sendDraft(drafts[index]).catch(unlessRejected)),
    );
    const admitted = outcomes.filter((sent) => sent !== undefined);
    expect(admitted).toHaveLength(1);
    this.turns.push({ prompt, pause, sent: admitted[0] });
    await pause.reached;
  }

  release(): void {
    this.turns.at(-1)!.pause.release();
  }

  async finish(): Promise<void> {
    expect(await this.turns.at(-1)!.sent.ended).toMatchObject({ state: 'finished' });
    await Promise.all(
      this.sessions.map((session) =>
        session.until(({ status, queue }) => status === 'live' && queue.length === 0),
      ),
    );
  }

  /** Keeps a write in flight on each server, until the function that it returns is called. */
  keepWriting(): () => Promise<unknown> {
    let isWanted = true;
    const writers = this.sessions.map(async (session) => {
      let draft = await session.createDraft('0');
      while (isWanted) {
        await sleep(WRITE_PACE_MS);
        draft = await session.updateDraft(draft, String(draft.revision));
      }
    });
    const written = Promise.all(writers);
    written.catch(() => undefined);
    return () => {
      isWanted = false;
      return written;
    };
  }
}

function unlessRejected(error: unknown): undefined {
  if (!(error instanceof RejectedError)) throw error;
}
