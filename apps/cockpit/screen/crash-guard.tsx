import { Component, type ReactNode } from 'react';
import { DecklogError } from '../../../libs/client/index.js';
import { Failure } from '../ui/states.js';
import { Screen } from './screen.js';

interface CrashGuardProps {
  children: ReactNode;
  /** Shown in place of the children. Without it, the person is offered a reload. */
  fallback?: ReactNode;
}

export class CrashGuard extends Component<CrashGuardProps, { hasCrashed: boolean }> {
  override state = { hasCrashed: false };

  static getDerivedStateFromError(): { hasCrashed: boolean } {
    return { hasCrashed: true };
  }

  override render(): ReactNode {
    return this.state.hasCrashed ? (this.props.fallback ?? <BrokenScreen />) : this.props.children;
  }
}

export function BrokenScreen(): ReactNode {
  const error = new DecklogError('internal', 'The cockpit could not show this screen.', 'Your work is safe.');
  return (
    <Screen title="Decklog">
      <Failure error={error} retry={() => location.reload()} />
    </Screen>
  );
}
