import type { EffectReport, StopMark } from '../../../contracts/index.js';
import type { Conversation } from '../../domain/state/conversation.js';
import type { ConversationEvent } from '../../domain/state/events.js';
import { byId, controllerOf } from '../../domain/state/queries.js';
import { MarkWriter, type EventOf, type NewMark } from './mark-writer.js';
import { askerOf, reasonInWords, reasonOfStop } from './status.js';

type Conclusion = Extract<ConversationEvent, { effects: EffectReport }>;

const OUTCOME_WORDS: Record<StopMark['outcome'], string> = {
  'under-way': 'This is under way.',
  proved: '',
  attested: 'That its processes are gone is attested, and not proved.',
  rebooted: 'Its machine has restarted, so its processes are gone.',
  uncertain: 'This could not be proved, so the agent may have gone on.',
  superseded: 'A later stop took its place.',
};

/** Interrupts, stops and changes of control. `before` is the conversation just before the event. */
export function markControl(marks: MarkWriter, event: ConversationEvent, before: Conversation): void {
  if (event.type === 'control-transferred') transfer(marks, event, before);
  else if (event.type === 'stop-requested') begin(marks, event, before);
  else if ('effects' in event) conclude(marks, event);
}

function transfer(marks: MarkWriter, event: EventOf<'control-transferred'>, before: Conversation): void {
  const from = controllerOf(before)?.actor ?? null;
  const to = event.to === null ? null : byId(before.connections, event.to).actor;
  const hasExpired = marks.step.events.some(({ type }) => type === 'grant-expired');
  const lost = `${from} lost control, because ${hasExpired ? 'their grant expired' : `${marks.actor} ended their grant`}.`;
  const taken = from === null || from === to ? `${to} took control.` : `${to} took control from ${from}.`;
  marks.put({
    type: 'control',
    id: `control.${event.generation}`,
    from,
    to,
    text: to === null ? lost : taken,
  });
}

function begin(marks: MarkWriter, event: EventOf<'stop-requested'>, { binding }: Conversation): void {
  const earlier = marks.find('stop', binding.stop);
  if (earlier?.outcome === 'under-way') putStop(marks, { ...earlier, outcome: 'superseded' });
  const code = reasonOfStop(event);
  if (code === null) return;
  const nothingYet = { attestation: null, processes: [], uncertainCalls: [] };
  const by = askerOf(event, marks.step);
  putStop(marks, { type: 'stop', id: event.stop, code, by, outcome: 'under-way', ...nothingYet });
}

function conclude(marks: MarkWriter, event: Conclusion): void {
  const stop = marks.find('stop', event.stop);
  if (!stop) return;
  const members = 'proof' in event && event.proof?.kind === 'cohortProof' ? event.proof.members : [];
  const commands = 'commands' in event ? event.commands : undefined;
  const processes = members.map(({ pid, terminatedAt: endedAt }, index) => ({
    pid,
    command: commands?.[index] ?? null,
    endedAt,
  }));
  const statement = event.type === 'run-deemed-stopped' ? event.statement : null;
  const uncertain = event.effects.invocations.filter(({ disposition }) => disposition === 'uncertain');
  putStop(marks, {
    ...stop,
    outcome: outcomeOf(event),
    attestation: statement === null ? null : { by: marks.actor, statement },
    processes: processes.length > 0 ? processes : stop.processes,
    uncertainCalls: uncertain.map(({ id }) => id),
  });
}

function outcomeOf(event: Conclusion): StopMark['outcome'] {
  if (event.type === 'run-deemed-stopped') return event.grounds === 'boot-changed' ? 'rebooted' : 'attested';
  return event.type === 'stop-unproved' || event.type === 'stop-stranded' ? 'uncertain' : 'proved';
}

function putStop(marks: MarkWriter, stop: Omit<NewMark<StopMark>, 'text'>): void {
  marks.put({ ...stop, text: `${reasonInWords(stop.code, stop.by)} ${OUTCOME_WORDS[stop.outcome]}`.trim() });
}
