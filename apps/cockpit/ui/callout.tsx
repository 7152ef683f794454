import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = { neutral: Info, good: CircleCheck, warning: TriangleAlert, bad: CircleAlert };

interface CalloutProps {
  tone?: keyof typeof ICONS;
  title?: string;
  role?: 'alert' | 'status';
  children?: ReactNode;
}

export function Callout({ tone = 'neutral', title, role, children }: CalloutProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="callout" data-tone={tone} role={role}>
      <Icon aria-hidden />
      <div>
        {title && <strong>{title}</strong>}
        {children}
      </div>
    </div>
  );
}
