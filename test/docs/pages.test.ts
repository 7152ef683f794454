import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decklogProgram } from '../../apps/cli/all-commands.js';
import { GENERATED, withGenerated, withSubcommands } from '../../scripts/reference.js';
import * as sections from '../../libs/agent-host/config/config-sections.js';

const MANUAL = readdirSync('docs')
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const PAGES = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', 'NOTICE.md', ...MANUAL];

const read = (path: string) => readFileSync(path, 'utf8');
const withoutCode = (text: string) => text.replace(/^```[^]*?^```/gm, '');
const found = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);
const inEachPage = (problemsOf: (page: string) => string[]) =>
  PAGES.flatMap((page) => problemsOf(page).map((problem) => `${page}: ${problem}`));

function anchorsOf(page: string) {
  return found(withoutCode(read(page)), /^#+ (.*)/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

it.each(Object.keys(GENERATED))('%s is as `npm run docs` would write it', async (page) => {
  // The formatter pads tables and escapes marks.
  const unformatted = (text: string) =>
    text.replace(/ +/g, ' ').replace(/-{3,}/g, '---').replaceAll('\\', '');
  expect(unformatted(read(page))).toBe(unformatted(await withGenerated(page, read(page))));
});

it('explains every argument and flag, with more than its default', async () => {
  const unexplained = withSubcommands(await decklogProgram()).flatMap((command) =>
    [...command.registeredArguments, ...command.options]
      .filter(({ description }) => /^(\(|$)/.test(description))
      .map((part) => `${command.name()} ${part.name()}`),
  );
  expect(unexplained).toEqual([]);
});

it('explains every key of decklog.yaml', () => {
  const { FileSection, SeatSection, WorkspaceSection, SandboxSection, PolicySection } = sections;
  const keys = [FileSection, SeatSection, WorkspaceSection, SandboxSection, PolicySection].flatMap(
    ({ properties }) => Object.keys(properties),
  );
  const named = found(withoutCode(read('docs/configuration.md')), /`(.*?)`/g).flatMap((code) =>
    code.split(/\W+/),
  );
  expect(keys.filter((key) => !named.includes(key))).toEqual([]);
});

it('links only to files and headings that exist', () => {
  const isBroken = (page: string, link: string) => {
    const [path, anchor] = link.split('#');
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  };
  const linksOf = (page: string) => found(withoutCode(read(page)), /\]\((?!https?:)(.+?)\)/g);
  expect(inEachPage((page) => linksOf(page).filter((link) => isBroken(page, link)))).toEqual([]);
  expect(linksOf('README.md')).toEqual(expect.arrayContaining(MANUAL));
});

it('names only paths and scripts that exist', () => {
  const { scripts } = JSON.parse(read('package.json'));
  const sourcePath = /(?<![\w/.~-])((?:apps|libs|test|scripts|bench|deploy|schemas)\/[\w./-]*\w)/g;
  expect(
    inEachPage((page) => [
      ...found(read(page), sourcePath).filter((path) => !existsSync(path)),
      ...found(read(page), /npm run ([\w:]+)/g).filter((name) => !(name in scripts)),
    ]),
  ).toEqual([]);
});

it('quotes code as it is', () => {
  const squeezed = (code: string) => code.replace(/\s/g, '');
  const quotes = [...read('docs/architecture.md').matchAll(/```ts\n\/\/ (\S+)\n([^]*?)```/g)];
  expect(quotes).not.toEqual([]);
  for (const [, path, code] of quotes) {
    const pieces = code.split(/\/\/ …|\/\* … \*\//);
    expect(pieces.filter((piece) => !squeezed(read(path)).includes(squeezed(piece)))).toEqual([]);
  }
});

it('gives the libraries in the order that the linter holds', () => {
  const [, rule] = /const LIBRARIES = \[([^]*?)\]/.exec(read('.dependency-cruiser.cjs'));
  const [, section] = /## The libraries, in order\n([^]*?)\nA subject/.exec(read('docs/architecture.md'));
  expect(found(section, /`libs\/([\w-]+)`/g)).toEqual(found(rule, /'(.+?)'/g));
});
