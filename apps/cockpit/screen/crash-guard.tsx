import { Component, useEffect, useRef, type ReactNode } from 'react';
import { DecklogError } from '../../../libs/client/index.js';
import { client } from '../api/client.js';
import { useAnswer } from '../api/use-answer.js';
import { Failure, Loaded } from '../ui/states.js';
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

function BrokenScreen(): ReactNode {
  const error = new DecklogError('internal', 'The cockpit could not show this screen.', 'Your work is safe.');
  return (
    <Screen title="Decklog">
      <Failure error={error} retry={() => location.reload()} />
    </Screen>
  );
}

/** For a screen whose code did not come. A browser may never ask for it again, so the end of an outage reloads the page. */
export function UnfetchedScreen(): ReactNode {
  const server = useAnswer(client.me);
  const wasAway = useRef(false);
  useEffect(() => {
    if (server.error) wasAway.current = true;
    else if (wasAway.current) location.reload();
  }, [server.error]);
  if (server.value) return <BrokenScreen />;
  return (
    <Screen title="Decklog">
      <Loaded from={server}>{() => null}</Loaded>
    </Screen>
  );
}
