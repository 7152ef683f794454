/** Why a call to the model failed, and whose it is to fix. */
export const MODEL_PROBLEMS = {
  'key-missing': "The seat has no key for its model. Whoever runs the agent's host must set one.",
  'key-refused':
    "The model's provider refused the seat's key. Whoever runs the agent's host must replace it.",
  'out-of-credit': "The account with the model's provider is out of credit. Its owner must add more.",
  'unknown-model': "The provider has no such model. Whoever runs the agent's host must correct the seat.",
  'rate-limited': "The model's provider is limiting the rate of requests. This passes with time.",
  overloaded: "The model's provider is overloaded. This passes with time.",
  'provider-error': "The model's provider had an error of its own. This usually passes with time.",
  unreachable:
    "The model could not be reached. If this goes on, whoever runs the agent's host must check its network.",
  'context-full': "The conversation no longer fits in the model's context. Compact it, or start another.",
  'output-limit': "The answer was cut off at the model's limit on output. Ask the agent to go on.",
  'request-refused':
    "The model's provider refused the request. Read its reason, then change the prompt or try again.",
  'model-error': 'The model gave an error. Read it, then try again.',
} as const;
export type ModelProblem = keyof typeof MODEL_PROBLEMS;

/** Why an agent may spend no more, and who can let it. */
export const BUDGET_REASONS = {
  'budget-spent': 'The budget is spent. Whoever started the work, or an admin, can raise it.',
  'person-cap-reached':
    "The person's daily cap is reached. An admin can raise it, and it resets at 00:00 UTC.",
  'installation-cap-reached':
    "The installation's daily cap is reached. An admin can raise it, and it resets at 00:00 UTC.",
} as const;
export type BudgetReason = keyof typeof BUDGET_REASONS;

export function isBudgetReason(code: string | null | undefined): code is BudgetReason {
  return Object.hasOwn(BUDGET_REASONS, code ?? '');
}

/** The words for each code in a conversation's status, marks and inbox items. None holds anybody's text. */
export const CONVERSATION_REASONS = {
  ...MODEL_PROBLEMS,
  ...BUDGET_REASONS,
  'budget-raised': 'The budget was spent and has been raised, so the agent can go on.',

  starting: 'The agent is starting.',
  compacting: 'The agent is compacting its context.',
  approval: 'A tool call waits for approval.',
  'network-approval': 'A connection to the network waits for approval.',
  question: 'The agent has a question.',
  plan: 'The agent proposes a plan.',
  planning: 'Plan mode is on, so the agent only reads.',
  'own-turn': 'The agent went on by itself. Nobody prompted this turn.',
  background: 'Work goes on in the background.',
  'being-edited': 'The next prompt is held until its edit is finished.',
  'host-away': "The agent's host is not connected, so what the agent is doing is not known.",
  imported: 'This history was imported, and is read-only until it is continued.',

  'host-refused': 'The agent did not take the prompt. The transcript says why.',
  'not-granted': "The prompt was not sent, because its author's access had ended.",
  'stale-generation': 'The prompt was not sent, because control had moved.',
  'policy-changed': 'The prompt was not sent, because the policy had changed.',
  'too-many-drafts': 'A waiting prompt could not be given back, because its author has too many drafts.',
  'delivery-unknown': 'A prompt may not have reached the agent. Look at its work before you send it again.',

  interrupting: 'The turn is being interrupted.',
  interrupted: 'The turn was interrupted.',
  'force-stopping': "The agent's processes are being ended.",
  'force-stopped': 'The agent was force-stopped.',
  idle: 'Stopped because the agent had been idle for a long time.',
  archived: 'Stopped because the conversation was archived.',
  'attempt-ended': "Stopped because its task's attempt ended.",
  landing: 'The work is being landed. Prompts wait until that is over.',
  'land-conflict':
    'The work did not land, since it conflicts with its base. The agent can be asked to resolve that.',
  'land-check-failed': 'The work did not land, since a check failed. The agent can be asked to mend that.',
  'land-nothing': 'There was nothing to land.',
  'land-refused': 'The work did not land. The transcript says why.',
  'land-cancelled': 'The landing was cancelled.',
  'land-unconfirmed': 'The landing was cancelled while it was delivered, so the work may have landed.',
  landed: 'Stopped because its work has landed.',
  discarded: 'Stopped because its work was discarded.',
  'server-stopping': 'Stopped because the server was shut down.',
  'host-stopping': "Stopped because the agent's host was shut down.",
  'host-restarted': "Stopped because the agent's host restarted.",
  'person-removed': 'Stopped because the person whom it worked for was removed.',
  'no-longer-admitted': "Stopped because the conversation's creator may no longer use its seat or workspace.",
  'log-accepted': 'Stopped because the log was put back from an older copy.',
  'harness-lost': "The agent's process ended by itself. The transcript says why.",
  'start-timed-out':
    'The agent did not become ready in time. Whoever runs its host should run "decklog doctor".',

  'stop-unproved': "It could not be proved that the agent's processes are gone, so it may still be running.",
  'turn-unproved': 'The agent did not confirm what became of its turn, so it may still be working.',
  'stop-stranded':
    "The stop waits for the agent's host, which is not connected. The agent may still be running.",
} as const;
export type ConversationReason = keyof typeof CONVERSATION_REASONS;
