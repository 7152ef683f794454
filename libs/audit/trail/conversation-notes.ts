import { byId, runningPrompt, type ConversationStep, type Fact } from '../../conversations/index.js';
import type { Deed, Note } from './notes.js';

/** What a fact of a conversation adds to the audit log. */
export function conversationNotes(fact: Fact, step: ConversationStep): Note[] {
  return [promptNotes, callNotes, authorityNotes, runNotes, stopNotes].flatMap((notesOf) =>
    notesOf(fact, step),
  );
}

/** A prompt counts once it is handed to the agent. Until then it can go back to being a private draft. */
function promptNotes(fact: Fact, { after }: ConversationStep): Note[] {
  switch (fact.type) {
    case 'prompt-dispatched': {
      const { actor, frozenPayload } = byId(after.queue, fact.item);
      const { text } = byId(after.payloads, frozenPayload);
      return [{ action: 'prompt', actor, detail: text, subject: fact.item }];
    }
    case 'turn-settled':
      return [{ ends: fact.item, outcome: fact.failure ?? 'finished' }];
    case 'turn-cut-off':
      return [{ ends: fact.item, outcome: fact.reason }];
    case 'prompt-abandoned':
      return [{ ends: fact.item, outcome: fact.state }];
    default:
      return [];
  }
}

function callNotes(fact: Fact, step: ConversationStep): Note[] {
  switch (fact.type) {
    case 'decision-answered': {
      const answer = { ...askedCall(fact.decision, step), actor: fact.by, rule: fact.rule };
      const { toolCall } = byId(step.after.decisions, fact.decision);
      return [{ ...answer, action: fact.allow ? 'approved' : 'denied', subject: toolCall }];
    }
    case 'decision-closed':
      return [{ ...askedCall(fact.decision, step), action: 'unanswered', outcome: fact.state }];
    case 'tool-ended':
      return [{ ends: fact.call, outcome: fact.outcome }];
    case 'message-ended':
      // Only its result says whether a call that ran to its end went well.
      return fact.content.flatMap((block) =>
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

function authorityNotes(fact: Fact, { before, after }: ConversationStep): Note[] {
  switch (fact.type) {
    case 'control-transferred': {
      if (fact.to === null) return [];
      const loser = before?.connections.find(({ mode }) => mode === 'controller')?.actor;
      return [{ action: 'takeover', detail: `from ${loser ?? 'nobody'}` }];
    }
    case 'policy-switched':
      return [{ action: 'policy-switched', detail: `to ${fact.mode}` }];
    case 'grant-issued': {
      const detail = `to ${fact.actor} until ${fact.expiresAt}: ${fact.capabilities.join(', ')}`;
      return [{ action: 'grant-issued', detail }];
    }
    case 'grant-revoked':
    case 'grant-expired': {
      const outcome = fact.type === 'grant-revoked' ? 'revoked' : 'expired';
      return [{ action: 'grant-ended', detail: `of ${byId(after.grants, fact.grant).actor}`, outcome }];
    }
    case 'request-refused':
      return [{ action: 'refusal', actor: fact.actor, detail: fact.operation, outcome: fact.reason }];
    default:
      return [];
  }
}

function runNotes(fact: Fact, { after }: ConversationStep): Note[] {
  switch (fact.type) {
    case 'conversation-created':
      return [{ action: 'conversation', detail: `created on the seat ${fact.scope.seat}` }];
    case 'import-begun':
      return [{ action: 'conversation', detail: 'imported from a history file' }];
    case 'import-continued':
      return [{ action: 'conversation', detail: `continued on the seat ${fact.scope.seat}` }];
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

function stopNotes(fact: Fact, { after }: ConversationStep): Note[] {
  switch (fact.type) {
    case 'stop-requested': {
      const { supersedes } = byId(after.stops, fact.stop);
      return [
        ...(supersedes === null ? [] : [{ ends: supersedes, outcome: 'superseded' }]),
        { action: 'stop', detail: `${fact.mode} (${fact.cause})`, subject: fact.stop },
      ];
    }
    case 'admission-reopened':
    case 'run-stopped':
    case 'stop-unproved':
      return [{ ends: fact.stop, outcome: byId(after.stops, fact.stop).state }];
    case 'run-deemed-stopped': {
      const ending = { ends: fact.stop, outcome: `stopped (${fact.grounds})` };
      return fact.statement === null ? [ending] : [ending, { action: 'attestation', detail: fact.statement }];
    }
    default:
      return [];
  }
}
