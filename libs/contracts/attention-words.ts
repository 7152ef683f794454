// Apart from the schemas, so that the command can say it without loading TypeBox.
import type { AttentionItem } from './attention.js';

export function whyItWaits({
  kind,
  subject,
  status,
  tool,
  destination,
}: Pick<AttentionItem, 'kind' | 'subject' | 'status' | 'tool' | 'destination'>): string | null {
  if (destination) return `The agent wants to connect to ${destination}.`;
  if (tool) return `The agent wants to use ${tool}.`;
  return (
    status.reason ??
    (kind === 'finished' && subject.type === 'conversation' ? 'Its turn has finished.' : null)
  );
}
