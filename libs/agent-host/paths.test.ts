import { relative } from 'node:path';
import { isInside } from './paths.js';

it('knows a path to be inside a folder however either is spelt', () => {
  const steps = ['', '.', '..', 'a', 'ab', '..a', '.a'];
  const paths = steps.flatMap((one) => [`/${one}`, ...steps.map((other) => `/${one}/${other}`)]);
  const pairs = paths.flatMap((folder) => paths.map((path) => [folder, path] as const));
  expect(pairs.filter((pair) => isInside(...pair))).toEqual(
    pairs.filter((pair) => relative(...pair).split('/')[0] !== '..'),
  );
});
