import { ChevronRight } from 'lucide-react';
import { createContext, use, useState, type ReactNode } from 'react';

/** A virtual list unmounts the rows that are out of sight, and they must come back as they were left. */
const chosen = new Map<string, boolean>();

/** Unfolds all that is inside, as where a search hit is. */
export const Unfolded = createContext(false);

interface FoldProps {
  /** Names a fold whose state should outlive it. */
  id?: string;
  className?: string;
  summary: ReactNode;
  /** Holds until the person opens or closes it. */
  startsOpen?: boolean;
  children: ReactNode;
}

/** Renders its content only while it is open. */
export function Fold({ id, className = '', summary, startsOpen = false, children }: FoldProps): ReactNode {
  const isUnfolded = use(Unfolded);
  const [choice, setChoice] = useState(id === undefined || isUnfolded ? undefined : chosen.get(id));
  const isOpen = choice ?? (startsOpen || isUnfolded);
  const toggle = (): void => {
    if (id !== undefined) chosen.set(id, !isOpen);
    setChoice(!isOpen);
  };
  return (
    <div className={`fold ${className}`}>
      <button type="button" className="fold-summary" aria-expanded={isOpen} onClick={toggle}>
        <ChevronRight className="fold-chevron" aria-hidden />
        {summary}
      </button>
      {isOpen && <div className="fold-content">{children}</div>}
    </div>
  );
}
