import { forEachChild, parse, type SyntaxNode } from 'unbash';

const MAX_COMMAND_CODE_UNITS = 100_000;

export interface ShellReading {
  /** The words of every simple command, those inside substitutions and loops included. */
  parts: string[][];
  /** Nothing but literal words joined by `;`, `&&`, `||` and `|`, so `parts` is exactly what will run. */
  plain: boolean;
  /** It parsed without error, so no part was missed. */
  whole: boolean;
}

const PLAIN_NODES = new Set<SyntaxNode['type']>([
  'Script',
  'Statement',
  'AndOr',
  'Pipeline',
  'Command',
  'Word',
  'Literal',
  'SingleQuoted',
  'DoubleQuoted',
]);

export function readShell(source: string): ShellReading {
  const unreadable: ShellReading = { parts: [], plain: false, whole: false };
  if (source.length > MAX_COMMAND_CODE_UNITS) return unreadable;

  // A shell drops NUL, and a control character can hide text from whoever reads the audit.
  const reading: ShellReading = { parts: [], plain: !/[^\P{Cc}\n\t]/u.test(source), whole: true };
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Script' && node.errors?.length) reading.whole = false;
    if (node.type === 'CommandExpansion' && !node.script) reading.whole = false;
    if (!isPlain(node)) reading.plain = false;
    if (node.type === 'Command' && node.name) {
      reading.parts.push(
        [node.name, ...node.args].map((word) => (word.type === 'Word' ? word.value : word.text)),
      );
    }
    forEachChild(node, visit);
  };
  try {
    visit(parse(source));
  } catch {
    return unreadable;
  }
  return { ...reading, plain: reading.plain && reading.whole };
}

function isPlain(node: SyntaxNode): boolean {
  if (node.type === 'Statement') return !node.background;
  // The parser leaves tilde expansion to the shell. It does not apply within a word, as in HEAD~1.
  if (node.type === 'Word') return !/(^|[=:])~/.test(node.text);
  return PLAIN_NODES.has(node.type);
}
