import { shortCommit } from '../../contracts/index.js';
import {
  byId,
  runningTurn,
  type Conversation,
  type ConversationEvent,
  type ConversationStep,
} from '../../conversations/index.js';
import type { Deed, Notes } from './notes.js';

const BACKGROUND_OUTCOMES = {
  background: 'running',
  done: 'completed',
  failed: 'failed',
  'cut-off': 'uncertain',
};

export const conversationNotes: Notes<Conversation | null, ConversationEvent> = {
  // A prompt counts once it is handed to the agent. Until then it can go back to being a private draft.
  'prompt-dispatched'({ item }, { after }) {
    const { actor, frozenPayload } = byId(after.queue, item);
    return { action: 'prompt', actor, detail: byId(after.payloads, frozenPayload).text, subject: item };
  },
  'turn-settled': ({ item, failure }) => ({ ends: item, outcome: failure ?? 'finished' }),
  'own-turn-started': ({ item }, { after }) => ({
    action: 'own-turn',
    detail: 'the agent went on unprompted',
    ...(item === after.run.ownTurn ? { subject: item } : { turn: item }),
  }),
  'own-turn-ended': ({ item, failure }) => ({ ends: item, outcome: failure ?? 'finished' }),
  'background-changed': ({ call, state }) => ({ ends: call, outcome: BACKGROUND_OUTCOMES[state] }),
  'question-asked': ({ question, asked }, { after }) => ({
    action: 'question',
    detail: asked.plan ?? asked.parts.map(({ text }) => text).join('\n'),
    subject: question,
    turn: runningTurn(after),
  }),
  'question-answered': ({ question, by: actor, answers }) => [
    { ends: question, outcome: answers.length > 0 ? 'answered' : 'declined' },
    { action: 'answer', actor, detail: answers.map((some) => some.join(', ')).join('\n') || 'none' },
  ],
  'question-withdrawn': ({ question }) => ({ ends: question, outcome: 'withdrawn' }),
  'planning-switched': ({ planning }) => ({
    action: 'policy-switched',
    detail: `plan mode ${planning ? 'on' : 'off'}`,
  }),
  'turn-cut-off': ({ item, reason }) => ({ ends: item, outcome: reason }),
  'prompt-abandoned': ({ item, state }) => ({ ends: item, outcome: state }),

  'decision-answered'({ decision, by: actor, rule, allow }, step) {
    const subject = byId(step.after.questions, decision).call;
    return { ...askedCall(decision, step), action: allow ? 'approved' : 'denied', actor, rule, subject };
  },
  'decision-closed': ({ decision, state }, step) => ({
    ...askedCall(decision, step),
    action: 'unanswered',
    outcome: state,
  }),
  'tool-ended': ({ call, outcome }) => ({ ends: call, outcome }),
  // Only its result says whether a call that ran to its end went well.
  'message-ended': ({ content }) =>
    content.flatMap((block) =>
      block.type === 'tool-result' && block.isError
        ? { ends: block.call, outcome: 'failed', replacing: 'completed' }
        : [],
    ),

  'control-transferred'({ to }, { before }) {
    const loser = before?.connections.find(({ mode }) => mode === 'controller')?.actor;
    return to === null ? [] : { action: 'takeover', detail: `from ${loser ?? 'nobody'}` };
  },
  'policy-switched': ({ mode }) => ({ action: 'policy-switched', detail: `to ${mode}` }),
  'budget-set': ({ limitUsd }) => ({
    action: 'budget',
    detail: limitUsd === null ? 'lifted' : `set to $${limitUsd}`,
  }),
  'policy-revised': ({ policy }) => ({
    action: 'policy-switched',
    detail: `to ${policy.mode}, by the seat's new settings`,
  }),
  'model-chosen': ({ model, thinking }) => ({
    action: 'model-chosen',
    detail: [model, thinking && `thinking ${thinking}`].filter(Boolean).join(', '),
  }),
  'grant-issued': ({ actor, expiresAt, capabilities, reason }) => ({
    action: 'grant-issued',
    detail: `to ${actor} until ${expiresAt}: ${capabilities.join(', ')}${reason ? `. Reason: ${reason}` : ''}`,
  }),
  'conversation-handed-over': ({ to }, { before }) => milestone(`handed from ${before?.creator} to ${to}`),
  'grant-revoked': ({ grant }, step) => endedGrant(grant, 'revoked', step),
  'grant-expired': ({ grant }, step) => endedGrant(grant, 'expired', step),
  'request-refused': ({ actor, operation, reason }) => ({
    action: 'refusal',
    actor,
    detail: operation,
    outcome: reason,
  }),

  'conversation-created': ({ scope, start }) =>
    milestone(`created on the seat ${scope.seat}${start?.ref ? `, from ${start.ref}` : ''}`),
  'import-begun': () => milestone('imported from a history file'),
  'import-continued': ({ scope }) => milestone(`continued on the seat ${scope.seat}`),
  'conversation-forked': ({ source, turn }) => milestone(`forked from ${source} at turn ${turn}`),
  'comment-added': ({ comment: { id, path, line, text } }) => ({
    action: 'review',
    detail: `commented on ${path}:${line}: ${text}`,
    subject: id,
  }),
  'comment-removed': ({ comment }, { before }) => {
    const { path, line, by } = byId(before?.comments ?? [], comment);
    return { action: 'review', detail: `removed the comment of ${by} on ${path}:${line}` };
  },
  'comments-sent': ({ comments }) => comments.map((ends) => ({ ends, outcome: 'sent' })),
  'file-viewed': ({ path, viewed }) => ({
    action: 'review',
    detail: `${viewed ? 'ticked' : 'unticked'} ${path}`,
  }),
  'undo-requested': ({ undo, to }) => ({ action: 'undo', detail: `to before turn ${to}`, subject: undo }),
  'undo-ended': ({ outcome }, { after }) => ({
    ends: after.undo?.id ?? '',
    outcome: 'problem' in outcome ? 'failed' : outcome.left.length > 0 ? 'partly done' : 'done',
  }),
  'conversation-archived': () => milestone('archived'),
  'conversation-restored': () => milestone('restored'),
  'native-session-reset': () => milestone("reset the agent's own history"),
  'landing-requested': ({ id, by, text, pullRequest }) => ({
    action: 'landing',
    actor: by,
    detail: `${pullRequest ? 'as a pull request: ' : ''}${text.split('\n', 1)[0]}`,
    subject: id,
  }),
  'landing-checked': ({ command, exit }) => ({ action: 'check', detail: command, outcome: `exit ${exit}` }),
  'landing-cancel-requested': () => milestone('asked to cancel its landing'),
  'landing-failed': ({ failure }, { after }) => ({ ends: after.landing?.id ?? '', outcome: failure.code }),
  'landing-finished': ({ base, commit, pullRequest }, { after }) => ({
    ends: after.landing?.id ?? '',
    outcome: `${pullRequest ? 'proposed for' : 'landed on'} ${base} as ${shortCommit(commit)}`,
  }),
  'pull-request-seen': ({ pullRequest }) =>
    milestone(`its pull request ${pullRequest.url} is ${pullRequest.state}`),
  'discard-requested': () => ({ action: 'discard', detail: 'its worktree and branch' }),
  'worktree-removal-requested': () => milestone('asked to remove its worktree'),
  'run-reserved': (_, { after }) => ({ action: 'resume', detail: `on the seat ${after.binding.scope.seat}` }),

  'stop-requested': ({ stop, mode, cause }, { before }) => [
    ...(before?.binding.stop ? [{ ends: before.binding.stop, outcome: 'superseded' }] : []),
    { action: 'stop', detail: `${mode} (${cause})`, subject: stop },
  ],
  'admission-reopened': ({ stop }, { before }) => ({
    ends: stop,
    outcome: before?.run.stopping?.mode === 'interrupt' ? 'turn-interrupted' : 'control-reconciled',
  }),
  'run-stopped': ({ stop }) => ({ ends: stop, outcome: 'stopped' }),
  'stop-unproved': ({ stop }) => ({ ends: stop, outcome: 'uncertain' }),
  'run-deemed-stopped'({ stop, grounds, statement }) {
    const ending = { ends: stop, outcome: `stopped (${grounds})` };
    return statement === null ? ending : [ending, { action: 'attestation', detail: statement }];
  },
};

function askedCall(decision: string, { before, after }: ConversationStep): Pick<Deed, 'detail' | 'turn'> {
  return { detail: byId(after.questions, decision).intent, turn: runningTurn(before ?? after) };
}

function endedGrant(grant: string, outcome: string, { after }: ConversationStep): Deed {
  return { action: 'grant-ended', detail: `of ${byId(after.grants, grant).actor}`, outcome };
}

function milestone(detail: string): Deed {
  return { action: 'conversation', detail };
}
