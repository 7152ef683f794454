import { CircleAlert, CloudOff, SearchX, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button } from 'react-aria-components';
import type { DecklogError } from '../../../libs/client/index.js';
import { contact$, willPass } from '../api/client.js';
import { useCurrent } from '../api/use-current.js';
import type { Observed } from '../api/use-observed.js';
import { Callout } from './callout.js';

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
  if (willPass(error))
    return (
      <Empty icon={CloudOff} title="This is not available right now">
        <Outage error={error} />
        <p>It will show as soon as it is back.</p>
      </Empty>
    );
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

function Outage({ error }: { error: DecklogError }): ReactNode {
  const isOffline = useCurrent(contact$) === 'offline';
  return (
    <p role="alert">
      {isOffline ? 'The server does not answer.' : `${error.message} ${error.suggestion ?? ''}`}
    </p>
  );
}

interface LoadedProps<T> {
  from: Observed<T> & { reload?: () => void };
  children: (value: T) => ReactNode;
}

export function Loaded<T>({ from: { value, error, reload }, children }: LoadedProps<T>): ReactNode {
  // The shell says so when the whole server is out of reach.
  const isOnline = useCurrent(contact$) === 'online';
  if (value === undefined) return error ? <Failure error={error} retry={reload} /> : <Loading />;
  return (
    <>
      {error && isOnline && (
        <Callout tone="warning" title="This may be out of date">
          <Outage error={error} />
        </Callout>
      )}
      {children(value)}
    </>
  );
}

interface RowsProps<Item> extends Pick<LoadedProps<Item[]>, 'from'> {
  empty: ReactNode;
  children: (item: Item, index: number, all: Item[]) => ReactNode;
}

/** A list, once it has loaded. */
export function Rows<Item>({ from, empty, children }: RowsProps<Item>): ReactNode {
  return (
    <Loaded from={from}>
      {(all) => (all.length === 0 ? empty : <ul className="card rows">{all.map(children)}</ul>)}
    </Loaded>
  );
}
