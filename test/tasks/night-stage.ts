import { randomUUID } from 'node:crypto';
import type { Session, Task } from '../../libs/client/index.js';
import { hasEnded } from '../../libs/contracts/tasks/index.js';
import { say, shell, type Step } from '../support/scripted-model.js';
import type { Person, StageOptions } from '../support/stage.js';
import { until } from '../support/until.js';
import { Repository } from '../worktrees/repository.js';
import { payload, TaskStage } from './task-stage.js';

const SEATS = `
seats:
  pi: { harness: pi }
  claude-code: { harness: claude-code }
  asking-pi: { harness: pi, policy: { mode: ask } }
  asking-claude-code: { harness: claude-code, policy: { mode: ask } }
`;
export const DONE = say(payload());

/** Tasks in worktrees of a real repository. */
export class NightStage extends TaskStage {
  repository!: Repository;
  submitter!: Person;

  constructor({ config = '', ...options }: StageOptions = {}) {
    super({ ...options, config: SEATS + config });
    beforeAll(async () => {
      this.repository = new Repository(this.server.workspace, {
        'sum.test.js': 'old\n',
        'notes.txt': 'old\n',
      });
      this.submitter = await this.person();
    });
  }

  /** The prompt of an agent that runs a command, and says that it is done. */
  doing(command: string): string {
    return this.model.prompt(shell(command), DONE);
  }

  /** A check for a file. Its output, and not its text, has the marker of the steps. */
  checkFor(file: string, ...whenMissing: Step[]): { command: string; marker: string } {
    const id = randomUUID().slice(0, 8);
    const command = `test -f ${file} || { echo lack''s-${id}; exit 2; }`;
    return { command, marker: this.model.on(`lacks-${id}`, ...whenMissing) };
  }

  /** Once it has ended, its agent has stopped, and any landing is over. */
  settled(id: string): Promise<Task> {
    return this.taskWhen(
      id,
      (task) => hasEnded(task) && task.landing?.state !== 'under-way' && (task.change ?? task.blockedBy),
    );
  }

  async watch(id: string): Promise<Session> {
    const { attempts } = await this.taskWhen(id, (task) => task.attempts.at(-1)?.conversation);
    return until(() => this.submitter.attach(attempts.at(-1)!.conversation!).catch(() => null));
  }

  async inboxItem(id: string) {
    return (await this.submitter.listAttention()).items.find(({ subject }) => subject.id === id);
  }
}
