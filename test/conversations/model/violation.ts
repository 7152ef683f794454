export type Invariant =
  | 'one controller'
  | 'one live binding'
  | 'no prompt delivered twice'
  | 'no text lost'
  | 'no tool run without a decision'
  | 'nothing private shown to another actor'
  | 'clientView agrees with admission'
  | 'replay equals live state'
  | 'every state has a way back';

export function hold(invariant: Invariant, holds: boolean, evidence: unknown) {
  if (!holds) throw new Error(`Broken: ${invariant}. ${JSON.stringify(evidence)}`);
}
