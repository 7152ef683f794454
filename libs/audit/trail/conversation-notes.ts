import {
  byId,
  runningPrompt,
  type ConversationStep,
  type ConversationEvent,
} from '../../conversations/index.js';
import type { Deed, Note } from './notes.js';

/** What an event of a conversation adds to the audit log. */
export function conversationNotes(event: ConversationEvent, step: ConversationStep): Note[] {
  return [promptNotes, callNotes, authorityNotes, runNotes, stopNotes].flatMap((notesOf) =>
    notesOf(event, step),
  );
}

/** A prompt counts once it is handed to the agent. Until then it can go back to being a private draft. */
function promptNotes(event: ConversationEvent, { after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'prompt-dispatched': {
      const { actor, frozenPayload } = byId(after.queue, event.item);
      const { text } = byId(after.payloads, frozenPayload);
      return [{ action: 'prompt', actor, detail: text, subject: event.item }];
    }
    case 'turn-settled':
      return [{ ends: event.item, outcome: event.failure ?? 'finished' }];
    case 'turn-cut-off':
      return [{ ends: event.item, outcome: event.reason }];
    case 'prompt-abandoned':
      return [{ ends: event.item, outcome: event.state }];
    default:
      return [];
  }
}

function callNotes(event: ConversationEvent, step: ConversationStep): Note[] {
  switch (event.type) {
    case 'decision-answered': {
      const answer = { ...askedCall(event.decision, step), actor: event.by, rule: event.rule };
      const { toolCall } = byId(step.after.decisions, event.decision);
      return [{ ...answer, action: event.allow ? 'approved' : 'denied', subject: toolCall }];
    }
    case 'decision-closed':
      return [{ ...askedCall(event.decision, step), action: 'unanswered', outcome: event.state }];
    case 'tool-ended':
      return [{ ends: event.call, outcome: event.outcome }];
    case 'message-ended':
      // Only its result says whether a call that ran to its end went well.
      return event.content.flatMap((block) =>
        block.type === 'tool-result' && block.isError
          ? [{ ends: block.call, outcome: 'failed', replacing: 'completed' }]
          : [],
      );
    default:
      return [];
  }
}

function askedCall(decision: string, { before, after }: ConversationStep): Pick<Deed, 'detail' | 'turn'> {
  return { detail: byId(after.questions, decision).intent, turn: runningPrompt(before ?? after)?.id };
}

function authorityNotes(event: ConversationEvent, { before, after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'control-transferred': {
      if (event.to === null) return [];
      const loser = before?.connections.find(({ mode }) => mode === 'controller')?.actor;
      return [{ action: 'takeover', detail: `from ${loser ?? 'nobody'}` }];
    }
    case 'policy-switched':
      return [{ action: 'policy-switched', detail: `to ${event.mode}` }];
    case 'grant-issued': {
      const detail = `to ${event.actor} until ${event.expiresAt}: ${event.capabilities.join(', ')}`;
      return [{ action: 'grant-issued', detail }];
    }
    case 'grant-revoked':
    case 'grant-expired': {
      const outcome = event.type === 'grant-revoked' ? 'revoked' : 'expired';
      return [{ action: 'grant-ended', detail: `of ${byId(after.grants, event.grant).actor}`, outcome }];
    }
    case 'request-refused':
      return [{ action: 'refusal', actor: event.actor, detail: event.operation, outcome: event.reason }];
    default:
      return [];
  }
}

function runNotes(event: ConversationEvent, { after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'conversation-created':
      return [{ action: 'conversation', detail: `created on the seat ${event.scope.seat}` }];
    case 'import-begun':
      return [{ action: 'conversation', detail: 'imported from a history file' }];
    case 'import-continued':
      return [{ action: 'conversation', detail: `continued on the seat ${event.scope.seat}` }];
    case 'conversation-archived':
      return [{ action: 'conversation', detail: 'archived' }];
    case 'conversation-restored':
      return [{ action: 'conversation', detail: 'restored' }];
    case 'native-session-reset':
      return [{ action: 'conversation', detail: "reset the agent's own history" }];
    case 'worktree-removal-requested':
      return [{ action: 'conversation', detail: 'asked to remove its worktree' }];
    case 'run-reserved':
      return [{ action: 'resume', detail: `on the seat ${after.binding.scope.seat}` }];
    default:
      return [];
  }
}

function stopNotes(event: ConversationEvent, { after }: ConversationStep): Note[] {
  switch (event.type) {
    case 'stop-requested': {
      const { supersedes } = byId(after.stops, event.stop);
      return [
        ...(supersedes === null ? [] : [{ ends: supersedes, outcome: 'superseded' }]),
        { action: 'stop', detail: `${event.mode} (${event.cause})`, subject: event.stop },
      ];
    }
    case 'admission-reopened':
    case 'run-stopped':
    case 'stop-unproved':
      return [{ ends: event.stop, outcome: byId(after.stops, event.stop).state }];
    case 'run-deemed-stopped': {
      const ending = { ends: event.stop, outcome: `stopped (${event.grounds})` };
      return event.statement === null
        ? [ending]
        : [ending, { action: 'attestation', detail: event.statement }];
    }
    default:
      return [];
  }
}
