// Holds the rules of .dependency-cruiser.cjs, and that no sibling folders or files form a circle. dependency-cruiser's
// own rule for folders misses a circle that passes through a subfolder, or through a file beside the folder.
import { cruise, format } from 'dependency-cruiser';
import config from '../.dependency-cruiser.cjs';

const ruleSet = { forbidden: config.forbidden };
const { output: result } = await cruise(['apps', 'libs'], { ...config.options, ruleSet, validate: true });

/** An import counts between the two siblings at which its paths part. */
const imports = new Map();
for (const { source, dependencies } of result.modules) {
  for (const { resolved } of dependencies) {
    const paths = [source, resolved].map((path) => path.split('/'));
    const depth = paths[0].findIndex((name, index) => name !== paths[1][index]) + 1;
    const [from, to] = paths.map((names) => names.slice(0, depth).join('/'));
    imports.set(from, (imports.get(from) ?? new Map()).set(to, `${source} → ${resolved}`));
  }
}

function reachedFrom(start) {
  const reached = new Set([start]);
  for (const sibling of reached) for (const next of imports.get(sibling)?.keys() ?? []) reached.add(next);
  return reached;
}

const circles = [...imports].flatMap(([from, targets]) =>
  [...targets]
    .filter(([to]) => reachedFrom(to).has(from))
    .map(([to, example]) => `  error no-sibling-circle: ${from} → ${to}, as in ${example}\n`),
);

const { output, exitCode } = await format(result, { outputType: 'err-long' });
console.log(circles.join('') + output);
if (circles.length > 0) console.log(`${circles.length} links between siblings lie on a circle.`);
process.exitCode = exitCode > 0 || circles.length > 0 ? 1 : 0;
