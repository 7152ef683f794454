/** One line of the report: a figure of Decklog's beside the one that it is held to. */
export interface Comparison {
  work: string;
  unit: string;
  decklog: number;
  /** Left out where the bound is on Decklog's figure itself. */
  against?: { name: string; figure: number };
  /** On the ratio, if there is one. Left out for a figure that is only reported. */
  bound?: { atLeast: number } | { atMost: number };
}

export function percentile(samples: number[], percent: number): number {
  const sorted = Float64Array.from(samples).sort();
  return sorted[Math.min(sorted.length - 1, Math.floor((sorted.length * percent) / 100))] as number;
}

export function median(samples: number[]): number {
  return percentile(samples, 50);
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Runs the rivals in turn, round after round, so that a slow spell of the machine falls on all of them. */
export async function inTurn<Name extends string, Result>(
  rounds: number,
  rivals: Record<Name, () => Promise<Result>>,
): Promise<Record<Name, Result[]>> {
  const entries = Object.entries<() => Promise<Result>>(rivals);
  const results = Object.fromEntries(entries.map(([name]): [string, Result[]] => [name, []]));
  for (let round = 0; round < rounds; round += 1)
    for (const [name, measure] of entries) results[name]?.push(await measure());
  return results as Record<Name, Result[]>;
}

export function tableRow({ work, unit, decklog, against, bound }: Comparison): string {
  const ratio = against && decklog / against.figure;
  const judged = ratio ?? decklog;
  const [limit, holds] = !bound
    ? []
    : 'atLeast' in bound
      ? [`≥ ${bound.atLeast.toLocaleString('en')}`, judged >= bound.atLeast]
      : [`≤ ${bound.atMost.toLocaleString('en')}`, judged <= bound.atMost];
  const cells = [
    work,
    `${rounded(decklog)} ${unit}`,
    against ? `${against.name}: ${rounded(against.figure)}` : '',
    ratio?.toFixed(2) ?? '',
    limit ? `${limit}: ${holds ? 'met' : '**missed**'}` : '',
  ];
  return `| ${cells.join(' | ')} |`;
}

export const TABLE_HEAD = '| Work | Decklog | Against | Ratio | Goal |\n| --- | --- | --- | --- | --- |';

export function rounded(figure: number, digits = 3): string {
  return figure.toLocaleString('en', { maximumSignificantDigits: digits });
}
