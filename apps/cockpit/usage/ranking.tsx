import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { UsageTotal } from '../../../libs/client/index.js';
import { Button } from '../ui/button.js';
import { roughly } from '../ui/quantities.js';
import { priceOf, TOKENS, type Measure } from './measures.js';

const FIRST_ROWS = 8;
const MORE_ROWS = 50;
export const MOST_ROWS = 100;

export interface Spender extends UsageTotal {
  name: string;
  href?: string;
}

interface RankingProps {
  title: string;
  spenders: Spender[];
  measure: Measure;
}

export function Ranking({ title, spenders, measure }: RankingProps): ReactNode {
  const [length, setLength] = useState(FIRST_ROWS);
  const ranked = [...spenders].sort((one, other) => measure.of(other) - measure.of(one)).slice(0, MOST_ROWS);
  if (!ranked[0]) return null;
  const most = measure.of(ranked[0]) || 1;
  return (
    <section className="ranking" aria-label={title}>
      <h2>{title}</h2>
      <ol className="card rows">
        {ranked.slice(0, length).map((spender) => (
          <li key={spender.href ?? spender.name}>
            <RankingRow spender={spender} share={measure.of(spender) / most} />
          </li>
        ))}
      </ol>
      {ranked.length > length && <Button onPress={() => setLength(length + MORE_ROWS)}>Show more</Button>}
    </section>
  );
}

function RankingRow({ spender, share }: { spender: Spender; share: number }): ReactNode {
  const cells = (
    <>
      <span className="row-main">
        <strong className="clipped">{spender.name}</strong>
        <span className="share" style={{ width: `${100 * share}%` }} />
      </span>
      <span className="amount muted figure">{roughly(TOKENS.of(spender))} tokens</span>
      <span className="amount figure">{priceOf(spender)}</span>
    </>
  );
  if (!spender.href) return <div className="row">{cells}</div>;
  return (
    <Link href={spender.href} className="row">
      {cells}
    </Link>
  );
}
