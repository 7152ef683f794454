const MAX_LETTERS = 60;
const MAX_TITLE_LENGTH = 200;

/** The start of its first line, which may be empty. */
export function titleOfPrompt(prompt: string): string {
  const line =
    prompt
      .trim()
      .split('\n', 1)[0]
      ?.slice(0, MAX_TITLE_LENGTH - 1)
      .toWellFormed() ?? '';
  const letters = Array.from(new Intl.Segmenter().segment(line), ({ segment }) => segment);
  return letters.length > MAX_LETTERS ? startOf(letters) : line;
}

/** Never cuts inside a run of ASCII: if that is a pasted secret, withholding would not find the part that is left. */
function startOf(letters: string[]): string {
  const start = letters.slice(0, MAX_LETTERS).join('');
  const kept = (/^[!-~]/.test(letters[MAX_LETTERS] ?? '') ? start.replace(/[!-~]+$/, '') : start).trimEnd();
  return kept && `${kept}…`;
}
