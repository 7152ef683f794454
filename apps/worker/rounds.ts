import { Check } from '../../libs/contracts/tasks/result.js';
import { PAYLOAD_CHECK } from '../../libs/contracts/tasks/task.js';
import { obtainPayload, PAYLOAD_INSTRUCTIONS } from './payload.js';
import { AttemptFailure, persist, type Dialogue, type Performer, type Work } from './work.js';

/** Has the work done, and gives failed checks back until they pass or the fix rounds are spent. */
export async function performAndCheck(performer: Performer, work: Work): Promise<void> {
  const { claim, report, findings } = work;
  const dialogue = await performer.open(work);
  const ask = async ([step, title]: Dialogue['step'], text: string): Promise<void> => {
    const { status, summary, detail } = await report.step(step, title, () =>
      obtainPayload(dialogue, text, work),
    );
    Object.assign(findings, { summary, detail });
    if (status === 'refused') throw new AttemptFailure('refused', 'declined', summary);
  };
  await ask(dialogue.step, dialogue.opening);
  for (let round = 1, fixes = 0; ; round += 1) {
    const checks = await runChecks(work, round);
    // The checks say nothing of what a person has had the agent do since they began.
    if (await dialogue.hasMovedOn?.()) continue;
    const failed = checks.find(({ exit }) => exit !== 0);
    if (!failed) return;
    if (fixes++ === claim.spec.fixRounds)
      throw new AttemptFailure(
        'incomplete',
        'check_failed',
        `A check exited with ${failed.exit}: ${failed.command}`,
      );
    const title = `Fix round ${fixes} of ${claim.spec.fixRounds}`;
    const request = `${title}. Mend the cause, and do not weaken a check or a test. Then end with ${PAYLOAD_INSTRUCTIONS}`;
    await ask([`fix-${fixes}`, title], `${failuresInWords(checks)}\n\n${request}`);
  }
}

export function failuresInWords(checks: Check[]): string {
  return checks
    .filter(({ exit }) => exit !== 0)
    .map(({ command, exit, output }) => {
      const printed = output?.trim()
        ? `The end of its output:\n${output.trimEnd().replace(/^/gm, '    ')}`
        : 'It printed nothing.';
      return `This check failed with exit code ${exit}: ${command}\n${printed}`;
    })
    .join('\n\n');
}

/** All checks run, so that one failure does not hide the next. */
async function runChecks(work: Work, round: number): Promise<Check[]> {
  const checks: Check[] = (work.findings.checks = []);
  for (const [index, command] of work.claim.spec.checks.entries())
    checks.push(
      await runCheck(work, `${round > 1 ? `round-${round}-` : ''}check-${index + 1}`, command, round),
    );
  return checks;
}

async function runCheck(
  { api, claim, report, signal }: Work,
  step: string,
  command: string,
  round: number,
): Promise<Check> {
  report.startStep(step, command);
  const check =
    command === PAYLOAD_CHECK
      ? { command, exit: 0 }
      : await persist(() => api.runCheck({ ...claim, round }, command, signal), signal).catch(
          (error: unknown) => {
            report.completeStep(step, false);
            throw error;
          },
        );
  if (check.output) report.log(check.output, 'stdout');
  report.completeStep(step, check.exit === 0, `exit ${check.exit}`);
  return check;
}
