import { useEffect, type ComponentType, type ReactNode } from 'react';
import { BehaviorSubject } from 'rxjs';
import { useCurrent } from '../api/use-current.js';

interface StandIns {
  whileLoading: ReactNode;
  /** Shown if the code cannot be fetched, as after the server was upgraded. By default, `whileLoading` stays. */
  onFailure?: ReactNode;
}

/**
 * A component whose code is fetched at its first use. React's own `lazy` holds a fallback on the screen for
 * 300 ms however soon the code comes.
 */
export function onDemand<Props extends object>(
  importCode: () => Promise<{ default: ComponentType<Props> }>,
): ComponentType<Props & StandIns> & { preload: () => void } {
  const code$ = new BehaviorSubject<{ default?: ComponentType<Props>; hasFailed?: boolean }>({});
  const preload = (): void => {
    if (code$.value.default) return;
    importCode().then(
      (code) => code$.next(code),
      () => code$.next({ hasFailed: true }),
    );
  };
  function OnDemand({ whileLoading, onFailure = whileLoading, ...props }: Props & StandIns): ReactNode {
    const { default: Loaded, hasFailed } = useCurrent(code$);
    useEffect(() => preload(), []);
    if (Loaded) return <Loaded {...(props as Props)} />;
    return hasFailed ? onFailure : whileLoading;
  }
  return Object.assign(OnDemand, { preload });
}
