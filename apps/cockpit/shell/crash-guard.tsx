import { Component, type ReactNode } from 'react';
import { DecklogError } from '../../../libs/client/index.js';
import { Failure } from '../ui/states.js';

interface CrashGuardProps {
  children: ReactNode;
  /** Shown in place of the children. Without it, the person is offered a reload. */
  fallback?: ReactNode;
}

/** Also catches a lazy part that cannot be fetched, as after the server was upgraded. */
export class CrashGuard extends Component<CrashGuardProps, { hasCrashed: boolean }> {
  override state = { hasCrashed: false };

  static getDerivedStateFromError(): { hasCrashed: boolean } {
    return { hasCrashed: true };
  }

  override render(): ReactNode {
    if (!this.state.hasCrashed) return this.props.children;
    const error = new DecklogError(
      'internal',
      'The cockpit could not show this screen.',
      'Your work is safe.',
    );
    return this.props.fallback ?? <Failure error={error} retry={() => location.reload()} />;
  }
}
