import { Box, Check, FilePen, ListChecks, ShieldCheck, Zap, type LucideIcon } from 'lucide-react';
import { useCallback, type ReactNode } from 'react';
import type { PolicyMode } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { POLICY_NAMES } from '../api/inventory.js';
import { useAnswer } from '../api/use-answer.js';
import { useSession } from '../session/use-session.js';
import { whyNotController } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Item, Menu } from '../ui/menu.js';
import { notifyFailure } from '../ui/toasts.js';

const ICONS: Record<PolicyMode, LucideIcon> = {
  ask: ShieldCheck,
  'auto-edit': FilePen,
  sandboxed: Box,
  auto: Zap,
};

const LIMITS: Record<PolicyMode, string> = {
  ask: 'It only reads its workspace unasked.',
  'auto-edit': 'It also changes files in its workspace unasked.',
  sandboxed:
    'It runs commands and changes files unasked, shut in its workspace. It asks to reach a new host, or to act outside.',
  auto: 'It also uses tools that act outside any sandbox, such as web search.',
};

/** Shows everyone what the agent may do unasked, and lets the controller switch it. */
export function PolicyMenu(): ReactNode {
  const { session, state } = useSession();
  const { value: policy } = useAnswer(
    useCallback(() => client.getPolicy(session.conversation), [session]),
    state.binding?.policyRevision,
  );
  if (!policy) return null;
  const blocked = whyNotController(state, 'approve');
  return (
    <Menu
      trigger={
        <Button tone="quiet" icon={policy.planning ? ListChecks : ICONS[policy.mode]} iconOnly="on-phone">
          {policy.planning ? 'Planning' : `Policy: ${policy.mode}`}
        </Button>
      }
    >
      {policy.modes.map((mode) => (
        <Item
          key={mode}
          icon={mode === policy.mode ? Check : ICONS[mode]}
          hint={`${mode}: ${LIMITS[mode]}`}
          blocked={mode === policy.mode ? null : blocked}
          onAction={() => {
            if (mode !== policy.mode) client.switchPolicy(session.conversation, mode).catch(notifyFailure);
          }}
        >
          {POLICY_NAMES[mode]}
        </Item>
      ))}
      <Item
        icon={policy.planning ? Check : ListChecks}
        hint="It only reads, and goes on once you accept its plan."
        blocked={blocked}
        onAction={() =>
          void client.switchPlanning(session.conversation, !policy.planning).catch(notifyFailure)
        }
      >
        {policy.planning ? 'Leave plan mode' : 'Plan first'}
      </Item>
    </Menu>
  );
}
