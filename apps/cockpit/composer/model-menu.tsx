import { Brain, Check, Cpu } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import {
  contextInWords,
  modelInWords,
  modelRevision,
  percentFull,
  type ConversationModel,
  type ModelChoice,
} from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { useSession } from '../session/use-session.js';
import { whyNotController } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Item, Menu } from '../ui/menu.js';
import { notifyFailure } from '../ui/toasts.js';

const NEARLY_FULL_PERCENT = 80;

function useModel(): ConversationModel | undefined {
  const { session, state } = useSession();
  return useAnswer(
    useCallback(() => client.getModel(session.conversation), [session]),
    modelRevision(state),
  ).value;
}

/** Shows the model and its thinking level, and lets the controller switch them. */
export function ModelMenu(): ReactNode {
  const { session, state } = useSession();
  const now = useModel();
  if (!now) return null;
  const blocked = whyNotController(state, 'send');
  const item = (label: string, choice: ModelChoice, isChosen: boolean): ReactNode => (
    <Item
      key={label}
      icon={isChosen ? Check : choice.model ? Cpu : Brain}
      blocked={isChosen ? null : blocked}
      onAction={() =>
        void (isChosen || client.switchModel(session.conversation, choice).catch(notifyFailure))
      }
    >
      {label}
    </Item>
  );
  return (
    <Menu
      trigger={
        <Button tone="quiet" icon={Cpu} iconOnly="on-phone">
          {modelInWords(now)}
        </Button>
      }
    >
      {now.models.map((model) => item(model, { model }, model === now.model))}
      {now.thinkingLevels.map((thinking) =>
        item(`Thinking ${thinking}`, { thinking }, thinking === now.thinking),
      )}
    </Menu>
  );
}

export function ContextGauge(): ReactNode {
  const model = useModel();
  const percent = model && percentFull(model);
  if (!model || typeof percent !== 'number') return null;
  return (
    <span
      className="context-gauge figure"
      title={contextInWords(model) ?? undefined}
      data-tone={percent >= NEARLY_FULL_PERCENT ? 'warning' : undefined}
    >
      <progress className="meter" aria-label="Context used" value={percent} max={100} />
      {percent}%<span className="wide-only"> of context</span>
    </span>
  );
}
