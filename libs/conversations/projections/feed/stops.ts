import type { CohortProof, EffectReport, Stop, TurnProof } from '../../../contracts/index.js';
import { byId, targetOf } from '../../domain/state/queries.js';
import { FeedWriter, type FeedReaders } from './feed-writer.js';

interface Evidence {
  stop: string;
  effects: EffectReport;
  proof?: CohortProof | TurnProof | null;
}

/** How a run starts, loses its host, and is stopped. */
export const stopReaders: FeedReaders = {
  'run-activated'(writer) {
    const { request } = writer.conversation.run;
    if (request !== null) writer.moveReceipt(request, 'finished', writer.announce('reconciled', { request }));
  },
  'host-disconnected': (writer) => writer.announce('disconnected'),
  'host-reconnected': (writer) => writer.announce('reconciled'),

  'stop-requested'(writer, { stop: id, mode, cause, request, revokedConnection }) {
    const { binding, run, questions } = writer.conversation;
    const supersedes = writer.before.binding.stop;
    writer.add({
      version: 2,
      kind: 'stop',
      id,
      request,
      target: targetOf(writer.conversation),
      mode,
      state: 'requested',
      queueDrafts: [],
      queueFailures: [],
      cohortRef: binding.cohortRef,
      supervisorEvidence: null,
      effectsEvidence: null,
      turnEvidence: null,
      externalEffects: 'uncertain',
      nativeQueue: 'pending',
      approvalDisposition: questions.length > 0 ? 'pending' : 'resolved',
      supersedes,
      revokedConnection,
      createdAt: writer.at,
    });
    if (cause === 'harness-lost' || cause === 'host-restarted') writer.announce('disconnected', { stop: id });
    const event = writer.announce('stopping', { stop: id, request });
    if (run.readyAt === null) writer.moveReceipt(run.request, 'failed', event, 'start-failed');
    if (supersedes === null) return;
    const earlier = byId(writer.all('stop'), supersedes);
    writer.revise(earlier, { state: 'superseded' });
    writer.moveReceipt(earlier.request, 'failed', event, 'superseded');
  },
  'stop-fenced'(writer, { stop, queueDrafts, queueFailures }) {
    writer.revise(byId(writer.all('stop'), stop), { state: 'fenced', queueDrafts, queueFailures });
  },
  'stop-begun'(writer, event) {
    const stop = byId(writer.all('stop'), event.stop);
    if (stop.state === 'fenced')
      writer.revise(stop, { state: stop.mode === 'force-stop' ? 'stopping' : 'cancelling' });
  },
  'stop-unproved': uncertain,
  'stop-stranded': uncertain,
  'admission-reopened'(writer, event) {
    const { approvalDisposition: proved, turnState } = event.proof;
    conclude(writer, event, 'reconciled', () => ({
      state: turnState === 'interrupted' ? 'turn-interrupted' : 'control-reconciled',
      approvalDisposition: proved === 'pending-reprojected' ? 'pending' : proved,
    }));
  },
  'run-stopped': stopped,
  'run-deemed-stopped': stopped,
};

function uncertain(writer: FeedWriter, event: Evidence): void {
  conclude(writer, event, 'uncertain', ({ approvalDisposition }) => ({
    state: 'uncertain',
    approvalDisposition: approvalDisposition === 'pending' ? 'uncertain' : approvalDisposition,
  }));
}

function stopped(writer: FeedWriter, event: Evidence & { grounds?: string }): void {
  conclude(writer, event, 'stopped', ({ approvalDisposition }) => ({
    state: 'stopped',
    approvalDisposition: approvalDisposition === 'resolved' ? 'resolved' : 'cancelled',
    ...(event.grounds && { supervisorEvidence: event.grounds }),
  }));
}

/** The evidence takes the place of any that the stop had. */
function conclude(
  writer: FeedWriter,
  { stop: id, effects, proof }: Evidence,
  type: 'uncertain' | 'reconciled' | 'stopped',
  outcomeOf: (stop: Stop) => Partial<Stop>,
): void {
  const stop = byId(writer.all('stop'), id);
  writer.feed.records = writer.feed.records.filter((record) => !('stop' in record));
  writer.add(effects, ...(proof ? [proof] : []));
  writer.revise(stop, {
    effectsEvidence: effects.id,
    externalEffects: externalEffectsOf(effects),
    supervisorEvidence: proof?.kind === 'cohortProof' ? proof.id : null,
    turnEvidence: proof?.kind === 'turnProof' ? proof.id : null,
    nativeQueue: type === 'uncertain' ? 'unknown' : 'cleared',
    ...outcomeOf(stop),
  });
  const event = writer.announce(type, { stop: id, request: stop.request });
  if (type === 'uncertain') writer.moveReceipt(stop.request, 'failed', event, 'uncertain');
  else writer.moveReceipt(stop.request, 'finished', event);
}

function externalEffectsOf({ invocations }: EffectReport): Stop['externalEffects'] {
  const dispositions = new Set(invocations.map(({ disposition }) => disposition));
  if (dispositions.has('uncertain') || dispositions.has('pending')) return 'uncertain';
  return dispositions.has('completed') ? 'completed' : 'none';
}
