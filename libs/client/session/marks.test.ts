import { evidenceInWords } from './marks.js';

const [ended, alive] = [{ endedAt: 'then' }, { endedAt: null }];
const evidence = (outcome, processes, more = {}) =>
  evidenceInWords({ code: 'force-stopped', outcome, processes, attestation: null, ...more });

it('claims a proof only for processes that were all seen to end', () => {
  expect(evidence('proved', [ended, ended])).toMatch(/^Proof: .* 2 in all/);
  const attestation = { by: 'ann', statement: 'I looked.' };
  const others = [
    evidence('attested', [ended], { attestation }),
    evidence('rebooted', [ended]),
    evidence('uncertain', [ended]),
    evidence('proved', [], { code: 'interrupted' }),
  ];
  expect(others.join()).not.toContain('Proof');
});

it('counts the processes that were not seen to end', () => {
  expect(evidence('uncertain', [ended, alive])).toBe('Of its 2 known processes, 1 may still run.');
  expect(evidence('uncertain', [])).toBe('Its host has not answered.');
});
