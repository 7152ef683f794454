import type { LucideIcon } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import type { QueueItem, RecordOf } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { useAnswer } from '../api/use-answer.js';
import { count } from '../ui/quantities.js';

interface PromptRowProps {
  icon: LucideIcon;
  label: string;
  text: string;
  files?: number;
  children: ReactNode;
}

export function PromptRow({ icon: Icon, label, text, files = 0, children }: PromptRowProps): ReactNode {
  return (
    <li>
      <Icon aria-hidden />
      <span className="muted">{label}</span>
      <span className="clipped">{text.slice(0, 300)}</span>
      {files > 0 && <span className="muted">{count(files, 'file')}</span>}
      {children}
    </li>
  );
}

/** Only its author can read a prompt that has not run. */
export function usePayload({
  actor,
  target,
  frozenPayload,
}: QueueItem): RecordOf<'frozenPayload'> | undefined {
  const isMine = useMe().id === actor;
  const { conversation } = target;
  const { value } = useAnswer(
    useCallback(
      async () => (isMine ? client.getRecord(conversation, 'frozenPayload', frozenPayload) : undefined),
      [isMine, conversation, frozenPayload],
    ),
  );
  return value?.id === frozenPayload ? value : undefined;
}
