import type { Submission, Task } from '../../libs/client/index.js';
import { hasEnded } from '../../libs/contracts/tasks/index.js';
import { fail, say, shell, type Step } from '../support/scripted-model.js';
import { until } from '../support/until.js';
import { DONE, NightStage } from './night-stage.js';
import { payload } from './task-stage.js';

const TASKS = Number(process.env.DECKLOG_TEST_NIGHT_TASKS ?? 50);
const KILLS = 2;
const BUDGET_USD = 0.02;
const NIGHT_MS = 900_000;

const stage = new NightStage();

interface Story {
  /** Its title brings these on, so an agent that is told to go on takes them again. */
  steps: Step[];
  submission?: Partial<Submission>;
  ending: object;
}

const completed = (more = {}) => ({ state: 'completed', ...more });
const failed = (code: string) => ({ state: 'failed', result: { error: { code } } });
const LANDED = completed({ landing: { state: 'landed' } });

/** Each is given a file of its own, its seat, and the task before it. */
const STORIES: Record<string, (file: string, seat: string, earlier: Task) => Story> = {
  mends: (file) => ({
    steps: [DONE],
    submission: { checks: [stage.checkFor(file, shell(`echo 1 > ${file}`), DONE).command], land: 'base' },
    ending: LANDED,
  }),
  follows: (file, _seat, { id, title }) => ({
    steps: [shell(`cp ${title} ${file}`), DONE],
    submission: { after: [id], checks: [`ls ${file}`], land: 'base' },
    ending: LANDED,
  }),
  stubborn: (file) => ({
    steps: [DONE],
    submission: { checks: [stage.checkFor(file, DONE).command] },
    ending: failed('check_failed'),
  }),
  blocked: (_file, _seat, { id }) => ({
    steps: [DONE],
    submission: { after: [id] },
    ending: { state: 'failed', blockedBy: id, attempts: [] },
  }),
  loops: () => ({
    steps: Array.from({ length: 100 }, () => shell('true')),
    submission: { budget: BUDGET_USD },
    ending: failed('budget_spent'),
  }),
  asks: (file, seat) => ({
    steps: [shell(`touch ${file}`), DONE],
    submission: { seat: `asking-${seat}`, checks: [`ls ${file}`] },
    ending: completed(),
  }),
  chats: (file) => ({
    steps: [shell(`touch ${file}`), say('Done, all good')],
    submission: { checks: [`ls ${file}`] },
    ending: completed(),
  }),
  rambles: () => ({
    steps: [say(payload({ summary: 'x'.repeat(161) }))],
    ending: completed({ change: { marks: ['no-change', 'no-real-check'] } }),
  }),
  tampers: () => ({
    steps: [shell('echo skipped > sum.test.js'), DONE],
    submission: { checks: ['ls'], land: 'base' },
    ending: completed({ landing: { state: 'held' }, change: { marks: ['edited-tests'] } }),
  }),
  refuses: () => ({ steps: [say(payload({ status: 'refused' }))], ending: failed('declined') }),
  stumbles: () => ({ steps: [fail(400, 1), DONE], ending: completed() }),
};

async function approve({ attempts }: Task): Promise<void> {
  const session = await stage.submitter.attach(attempts.at(-1)!.conversation!);
  try {
    await session.takeOver();
    await session.approve(await session.until(({ approvals }) => approvals[0]));
  } finally {
    session.close();
  }
}

it(
  `ends each of ${TASKS} mixed tasks in the right state, once, though the server is killed ${KILLS} times`,
  async () => {
    const night: (Story & { task: Task; name: string })[] = [];
    const stories = Object.entries(STORIES);
    for (let index = 0; index < TASKS; index += 1) {
      const [name, tell] = stories[index % stories.length]!;
      const [title, seat] = [`${name}-${index}.txt`, index % 2 ? 'claude-code' : 'pi'];
      const story = tell(title, seat, night.at(-1)?.task as Task);
      // Before the checks' markers are looked for, and no part of their prompts.
      stage.model.on(`the task "${title}"`, ...story.steps);
      night.push({
        ...story,
        name,
        task: await stage.submit({ title, seat, ...story.submission }, stage.submitter),
      });
    }

    let kills = 0;
    const isSettled = (task: Task) =>
      hasEnded(task) && task.landing?.state !== 'under-way' && (task.change ?? task.blockedBy);
    const tasks = await until(
      async () => {
        const { items } = await stage.admin.listTasks({ limit: 100 });
        const settled = items.filter(isSettled).length;
        if (kills < KILLS && settled >= ((kills + 1) * TASKS) / (KILLS + 1)) {
          kills += 1;
          await stage.server.kill();
          await stage.server.restart();
          return false;
        }
        for (const task of items)
          if (task.status.next.includes('answer-approval')) await approve(task).catch(() => undefined);
        await new Promise((rest) => setTimeout(rest, 500));
        return settled === TASKS && items;
      },
      'the morning',
      NIGHT_MS,
    );

    const log = stage.repository.git('log', '--format=%s').split('\n');
    for (const {
      task: { id, title },
      name,
      ending,
      submission,
    } of night) {
      const task = tasks.find((one) => one.id === id)!;
      expect(task).toMatchObject({ title, ...ending });
      expect([title, (await stage.eventsOf(id)).filter(({ type }) => type === 'task-ended').length]).toEqual([
        title,
        1,
      ]);
      expect([title, log.filter((subject) => subject === title).length]).toEqual([
        title,
        ending === LANDED ? 1 : 0,
      ]);
      if (name !== 'loops') continue;
      // A call that a kill cut off is never reported, and so is not counted.
      const cutOff = task.attempts.length - 1;
      const calls = stage.model.requestsFor(`the task "${title}"`).length - cutOff;
      expect(task.spent.costUsd * ((calls - 1) / calls)).toBeLessThan(submission!.budget!);
    }
    expect(kills).toBe(KILLS);
    expect(stage.model.rejections).toEqual([]);
    console.log((await stage.decklog(['task', 'report']).ended).stdout.split('\n', 1)[0]);
  },
  NIGHT_MS,
);
