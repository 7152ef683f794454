import { verdictOn } from './verdict.js';

const cohortProof = { id: 'proof', members: [{ terminatedAt: 'then' }, { terminatedAt: null }] };
const verdict = (state: string, supervisorEvidence: string | null) =>
  verdictOn({ mode: 'force-stop', request: 'request', state, supervisorEvidence }, { cohortProof });

it('claims a proof only for a stop that names one', () => {
  expect(verdict('stopped', 'proof')).toMatchObject({ tone: 'good', title: 'Stopped, with proof' });
  expect(verdict('stopped', 'another')).toMatchObject({ title: 'Stopped' });
});

it.each(['controller-attestation', 'boot-changed'])(
  'says that %s is no proof, whatever evidence came before',
  (grounds) => {
    const { tone, title, explanation } = verdict('stopped', grounds);
    expect(tone).not.toBe('good');
    expect(title).not.toContain('proof');
    expect(explanation).toContain('has no proof');
  },
);

it('counts the processes that were not seen to end', () => {
  expect(verdict('uncertain', 'proof')).toMatchObject({
    tone: 'bad',
    explanation: 'Decklog did not see 1 process end.',
  });
});
