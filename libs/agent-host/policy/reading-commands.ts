type Harmless = (args: string[]) => boolean;

/** No option of these writes a file or runs another program. */
const READERS = new Set(
  `ls cat head tail wc grep egrep fgrep cut tr nl tac od diff cmp comm stat du df sha256sum
   cd pwd basename dirname realpath readlink which echo true`.split(/\s+/),
);

const GIT_READERS = new Set(
  'status log diff show blame grep shortlog describe ls-files ls-tree cat-file rev-parse rev-list merge-base'.split(
    ' ',
  ),
);

const none =
  (option: RegExp): Harmless =>
  (args) =>
    !args.some((arg) => option.test(arg));
const only =
  (option: RegExp): Harmless =>
  (args) =>
    args.every((arg) => option.test(arg));

/** These can write or run something. Short options can be bundled, and long ones cut short. */
const READERS_IF = new Map<string, Harmless>([
  ['find', none(/^-(exec|ok|delete|fprint|fls)/)],
  ['rg', none(/^--(pre|hostname-bin)/)],
  ['sort', none(/^-[^-]*[oT]|^--(o|t|co)/)],
  ['tree', none(/^-[^-]*[oR]/)],
  // Its second file is written.
  ['uniq', only(/^-[a-z]+$/)],
  [
    'sed',
    ([flag, script = '', ...files]) =>
      flag === '-n' && /^\d+(,(\d+|\$))?p$/.test(script) && none(/^-/)(files),
  ],
  ['git', (args) => gitOnlyReads(args[0] === '--no-pager' ? args.slice(1) : args)],
]);

/** Takes the words of each part of a plain command, which has no redirection, variable or pattern of names. */
export function onlyReads(parts: string[][]): boolean {
  const names = parts.map(([name]) => name);
  // A subfolder can be laid out as a repository whose settings name a program for git to run.
  if (names.includes('cd') && names.includes('git')) return false;
  return parts.every(([name = '', ...args]) => READERS.has(name) || READERS_IF.get(name)?.(args));
}

function gitOnlyReads([command = '', ...args]: string[]): boolean {
  if (command === 'branch' || command === 'remote')
    return only(/^(-[arv]+|--all|--list|--show-current)$/)(args);
  return GIT_READERS.has(command) && none(/^--(ou|op|help)|^-[^-]*O/)(args);
}
