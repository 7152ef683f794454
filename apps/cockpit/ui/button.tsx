import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button as AriaButton, Tooltip, TooltipTrigger } from 'react-aria-components';
import { useAction } from '../api/use-action.js';
import { Spinner } from './states.js';
import { notify, notifyFailure } from './toasts.js';

export interface ButtonProps {
  children: string;
  tone?: 'plain' | 'primary' | 'danger' | 'quiet';
  icon?: LucideIcon;
  /** Where the label is left to the icon, a tooltip and screen readers. */
  iconOnly?: 'always' | 'on-phone';
  small?: boolean;
  type?: 'button' | 'submit';
  /** Why it cannot be used now. It still takes focus and taps, so that it can say so. */
  blocked?: string | null;
  isPending?: boolean;
  onPress?: () => void;
  /** Work to wait for, with a spinner. A failure becomes a toast. */
  action?: () => Promise<unknown>;
}

export function Button({
  children,
  tone = 'plain',
  icon: Icon,
  iconOnly,
  small,
  type,
  blocked,
  isPending,
  onPress,
  action,
}: ButtonProps): ReactNode {
  const work = useAction(notifyFailure);
  const isBusy = isPending || work.isPending;
  const hint = blocked || (iconOnly === 'always' && children);
  const press = (): void => {
    if (isBusy) return;
    if (blocked) notify(blocked);
    else if (action) work.run(action);
    else onPress?.();
  };
  return (
    <TooltipTrigger delay={400} closeDelay={0} isDisabled={!hint}>
      <AriaButton
        className="button"
        data-tone={tone}
        data-small={small || undefined}
        data-icon-only={iconOnly}
        type={blocked ? 'button' : type}
        aria-disabled={Boolean(blocked) || isBusy || undefined}
        data-busy={isBusy || undefined}
        onPress={press}
      >
        {isBusy ? <Spinner /> : Icon && <Icon aria-hidden />}
        <span className="button-label">{children}</span>
      </AriaButton>
      <Tooltip className="tooltip" offset={6}>
        {hint}
      </Tooltip>
    </TooltipTrigger>
  );
}
