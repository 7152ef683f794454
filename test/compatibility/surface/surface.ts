/**
 * What holds at each place that a program can depend on, such as `POST /api/v1/tasks body.title`. A trait that
 * begins with `needs` is asked of the program. Any other is promised to it.
 */
export type Surface = Record<string, string[]>;

export const SURFACES = ['openapi', 'frames', 'command', 'client'] as const;
export type Surfaces = Record<(typeof SURFACES)[number], Surface>;

const LIMIT = /^needs (min|max)(\w+) (\S+)$/;

export function note(surface: Surface, place: string, ...traits: string[]): void {
  surface[place] = [...new Set([...(surface[place] ?? []), ...traits])].sort();
}

/** What a program that was written against `kept` could trip over. Whatever else differs is an addition. */
export function breaksBetween(kept: Surface, now: Surface): string[] {
  const gone = Object.keys(kept).filter((place) => !now[place]);
  const isWithinGone = (place: string): boolean =>
    gone.some((outer) => place.startsWith(outer) && /^[ .[(]/.test(place.slice(outer.length)));
  return Object.entries(kept).flatMap(([place, before]) => {
    const after = now[place];
    if (!after) return isWithinGone(place) ? [] : [`${place}: is gone`];
    return [
      ...before
        .filter((trait) => !isDemand(trait) && !after.includes(trait))
        .map((trait) => `${place}: no longer ${trait}`),
      ...after
        .filter((trait) => isDemand(trait) && !before.some((earlier) => implies(earlier, trait)))
        .map((trait) => `${place}: now ${trait}`),
    ];
  });
}

export function changedPlaces(kept: Surface, now: Surface): string[] {
  return Object.keys({ ...kept, ...now }).filter(
    (place) => JSON.stringify(kept[place]) !== JSON.stringify(now[place]),
  );
}

/** JSON with a line for each place, so that a change reads well in a diff. */
export function serialise(surface: Surface): string {
  const lines = Object.keys(surface)
    .sort()
    .map((place) => `${JSON.stringify(place)}: ${JSON.stringify(surface[place])}`);
  return `{\n${lines.join(',\n')}\n}\n`;
}

function isDemand(trait: string): boolean {
  return trait.startsWith('needs ');
}

/** Whether a program that meets the first demand meets the second. */
function implies(first: string, second: string): boolean {
  const [one, other] = [LIMIT.exec(first), LIMIT.exec(second)];
  if (!one || !other || one[1] !== other[1] || one[2] !== other[2]) return first === second;
  return one[1] === 'max' ? Number(one[3]) <= Number(other[3]) : Number(one[3]) >= Number(other[3]);
}
