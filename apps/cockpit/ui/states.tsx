import { CircleAlert, SearchX, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from 'react-aria-components';
import type { DecklogError } from '../../../libs/client/index.js';
import type { Observed } from '../api/use-observed.js';

export function Spinner(): ReactNode {
  return <span className="spinner" aria-hidden />;
}

export function Loading(): ReactNode {
  return (
    <p className="state loading" role="status">
      <Spinner /> Loading…
    </p>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, children }: EmptyProps): ReactNode {
  return (
    <div className="state">
      <Icon className="state-icon" aria-hidden />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Failure({ error, retry }: { error: DecklogError; retry?: () => void }): ReactNode {
  const isMissing = error.code === 'not_found';
  return (
    <Empty icon={isMissing ? SearchX : CircleAlert} title={isMissing ? 'Not found' : 'This did not load'}>
      <p role="alert">
        {error.message} {error.suggestion}
      </p>
      {retry && (
        <Button className="button" onPress={retry}>
          Try again
        </Button>
      )}
    </Empty>
  );
}

interface LoadedProps<T> {
  from: Observed<T> & { reload?: () => void };
  children: (value: T) => ReactNode;
}

export function Loaded<T>({ from: { value, error, reload }, children }: LoadedProps<T>): ReactNode {
  if (value !== undefined) return children(value);
  return error ? <Failure error={error} retry={reload} /> : <Loading />;
}
