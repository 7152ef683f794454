import { PAYLOAD_CHECK, type Check } from '../../../libs/contracts/tasks/index.js';
import { AttemptFailure } from './attempt-failure.js';
import { persist } from './persist.js';
import type { Work } from './work.js';

/** For an attempt that has a valid payload. All checks run, so that one failure does not hide the next. */
export async function runChecks(work: Work): Promise<void> {
  const checks: Check[] = [];
  for (const [index, command] of work.claim.spec.checks.entries()) {
    checks.push(await runCheck(work, `check-${index + 1}`, command));
    work.findings.checks = checks;
  }
  const failed = checks.find(({ exit }) => exit !== 0);
  if (failed)
    throw new AttemptFailure(
      'incomplete',
      'check_failed',
      `A check exited with ${failed.exit}: ${failed.command}`,
    );
}

async function runCheck({ api, claim, report, signal }: Work, step: string, command: string): Promise<Check> {
  report.startStep(step, command);
  const check =
    command === PAYLOAD_CHECK
      ? { command, exit: 0 }
      : await persist(() => api.runCheck(claim, command, signal), signal).catch((error: unknown) => {
          report.completeStep(step, false);
          throw error;
        });
  if (check.output) report.log(check.output, 'stdout');
  report.completeStep(step, check.exit === 0, `exit ${check.exit}`);
  return check;
}
