import { CircleAlert, CircleCheck, Info, TriangleAlert, X } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = { neutral: Info, good: CircleCheck, warning: TriangleAlert, bad: CircleAlert };

interface CalloutProps {
  tone?: keyof typeof ICONS;
  title?: string;
  role?: 'alert' | 'status';
  onDismiss?: () => void;
  children?: ReactNode;
}

export function Callout({ tone = 'neutral', title, role, onDismiss, children }: CalloutProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="callout" data-tone={tone} role={role}>
      <Icon aria-hidden />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {onDismiss && (
        <button type="button" aria-label="Dismiss" onClick={onDismiss}>
          <X aria-hidden />
        </button>
      )}
    </div>
  );
}
