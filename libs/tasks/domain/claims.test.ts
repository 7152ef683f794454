import { status } from '../../contracts/index.js';
import { claim, decideDueCommand, renewLease, resume } from './claims.js';
import { taskStreams, type TaskEvent } from './decider.js';
import { judgeResult } from './results.js';
import { cancel, retry } from './submissions.js';
import { secondsAfter, stateOf, type Authorisation, type HeldTask } from './task.js';
import { statusOfTask } from './view.js';

const LEASE_SECONDS = 60;
const holder = { actor: 'service', worker: 'a.b.c', fence: 1 };
const claimant = { ...holder, id: 'first', execution: 'x', leaseSeconds: LEASE_SECONDS };
const second = (count: number) => secondsAfter('2030-01-01T00:00:00.000Z', count);

function after(task: HeldTask | null, events: TaskEvent[], at: string): HeldTask {
  return events.reduce((state, event) => taskStreams.evolve(state, event, at), task)!;
}

function claimed(timeoutSeconds = 3600): HeldTask {
  const spec = {
    title: 't',
    prompt: 'p',
    checks: [],
    kind: 'cli' as const,
    seat: 's',
    workspace: 'w',
    timeoutSeconds,
    maxAttempts: 3,
    fixRounds: 3,
    budget: 10,
    after: [],
  };
  const task = after(
    null,
    [{ type: 'task-submitted', id: 'task', submitter: 'member', submissionDigest: '', warnings: [], spec }],
    second(0),
  );
  return after(task, claim(task, claimant, second(0)), second(0));
}

it('refuses a result once the lease is over, before the lapse is stored', () => {
  const result = { ...holder, attempt: 'first', kind: 'cli', status: 'refused' } as never;
  expect(judgeResult(claimed(), result, holder.actor, second(59)).refusal).toBeUndefined();
  expect(judgeResult(claimed(), result, holder.actor, second(60)).refusal).toBe('its lease has lapsed');
});

it('stops renewing the lease of a worker that ignores the timeout or a cancel', () => {
  const cancelled = after(claimed(), cancel(claimed()), second(10));
  for (const task of [claimed(10), cancelled]) {
    expect(renewLease(task, holder, LEASE_SECONDS, second(40))).toHaveLength(1);
    expect(renewLease(task, holder, LEASE_SECONDS, second(41))).toEqual([]);
  }
});

it('gives a lapsed task to nobody until its conversation has stopped', () => {
  const authorisation = { conversation: 'c', placement: {} } as Authorisation;
  const working = after(
    claimed(),
    [{ type: 'conversation-authorised', attempt: 'first', ...authorisation }],
    second(1),
  );
  const lapsed = after(working, decideDueCommand(working, second(60)), second(60));
  expect([stateOf(lapsed), claim(lapsed, claimant, second(61))]).toEqual(['stopping', []]);

  const stopped = after(lapsed, [{ type: 'conversation-stopped', attempt: 'first' }], second(61));
  expect(claim(stopped, claimant, second(61))).toMatchObject([{ attempt: { fence: 2 } }]);
});

it('says why a lapsed task waits, and since when', () => {
  const authorised = { type: 'conversation-authorised', attempt: 'first', conversation: 'c', placement: {} };
  const working = after(claimed(), [authorised as TaskEvent], second(1));
  const lapsed = after(working, decideDueCommand(working, second(60)), second(60));
  expect(statusOfTask(lapsed)).toMatchObject({ label: 'Stopping', since: second(60) });
  expect(statusOfTask(lapsed, status('uncertain', second(70), 'Unproved.', 'attest'))).toMatchObject({
    label: 'Uncertain',
    since: second(70),
    next: ['open-conversation'],
  });
  const stopped = after(lapsed, [{ type: 'conversation-stopped', attempt: 'first' }], second(80));
  expect(statusOfTask(stopped)).toMatchObject({
    label: 'Queued',
    reason: expect.stringMatching(/silent.*tried again/),
  });
  const cancelled = after(stopped, cancel(stopped), second(90));
  expect(statusOfTask(cancelled)).toMatchObject({ label: 'Cancelled', since: second(90) });
});

it('does not land work whose result comes after a cancel', () => {
  const task = { ...claimed(), spec: { ...claimed().spec, land: 'base' as const } };
  const result = { ...holder, attempt: 'first', kind: 'cli', status: 'completed' } as never;
  const landings = [task, after(task, cancel(task), second(1))].map(
    (one) => after(one, judgeResult(one, result, holder.actor, second(2)).events, second(2)).landing?.state,
  );
  expect(landings).toEqual(['under-way', 'held']);
});

it('lets no narrow token revive a cancelled task that would land', () => {
  const task = {
    ...claimed(),
    ending: 'cancelled' as const,
    spec: { ...claimed().spec, land: 'base' as const },
  };
  const member = { id: 'member', role: 'member', token: 'another' } as const;
  expect(retry(task, member, {}, false)).toEqual([{ type: 'task-retried' }]);
  expect(() => retry(task, { ...member, scope: 'no-approve' }, {}, false)).toThrow('cannot land');
});

it('ends a run of resumes', () => {
  let task = claimed();
  for (let count = 0; count < 20; count++)
    task = after(task, resume(task, { ...claimant, id: `resumed-${count}` }, second(1)), second(1));
  expect(() => resume(task, claimant, second(1))).toThrow('resumed 20 times');
});
