import { readFile } from 'node:fs/promises';
import type { Static, TObject } from '@sinclair/typebox';
import { isMap, isScalar, parse, parseDocument } from 'yaml';
import { DecklogError, ID_PATTERN } from '../../contracts/index.js';
import { isObject } from '../../contracts/json-values.js';
import { isValid } from '../../contracts/validation.js';

export const NAME_RULE =
  'Use up to 128 letters, digits, dots, colons, dashes and underscores, starting with a letter or digit.';

/** A parsed decklog.yaml, whose faults are reported by file and key. */
export class ConfigFile {
  constructor(
    readonly path: string,
    readonly content: unknown,
    private readonly text = '',
  ) {}

  static async read(path: string): Promise<ConfigFile> {
    const text = await readFile(path, 'utf8').catch((cause: unknown) => {
      throw new DecklogError(
        'invalid_input',
        `Cannot read the configuration file ${path}: ${(cause as Error).message}`,
        'Name a YAML file that exists and that this user may read.',
      );
    });
    try {
      return new ConfigFile(path, parse(text, { merge: true, logLevel: 'error' }) ?? {}, text);
    } catch (cause) {
      // The lines after the first quote the file.
      const problem = (cause as Error).message.replace(/:?\n.*/s, '');
      throw new DecklogError(
        'invalid_input',
        `${path} is not valid YAML: ${problem}`,
        'Correct it. Indent with spaces, and quote text that starts with * or holds a colon.',
      );
    }
  }

  /** `key` is the dotted place of `value`, empty for the whole file. */
  section<S extends TObject>({ properties, required }: S, key: string, value: unknown): Static<S> {
    const known = Object.keys(properties);
    const keysHint = `The keys here are ${known.join(', ')}.`;
    const prefix = key && `${key}.`;
    if (!isObject(value)) throw this.fault(key || 'the top level', 'must be a mapping', keysHint);

    const unknown = Object.keys(value).find((name) => !known.includes(name));
    if (unknown !== undefined) throw this.fault(prefix + unknown, 'is not a setting', keysHint);

    const section: Record<string, unknown> = {};
    for (const [name, schema] of Object.entries(properties)) {
      section[name] = name in value ? value[name] : structuredClone(schema.default);
      if (section[name] === undefined ? required?.includes(name) : !isValid(schema, section[name]))
        throw this.fault(
          prefix + name,
          schema.rule as string,
          'Correct it; docs/configuration.md has an example.',
        );
    }
    return section;
  }

  named(key: string, entries: Record<string, unknown> | null | undefined): [string, unknown][] {
    const badName = Object.keys(entries ?? {}).find((name) => !ID_PATTERN.test(name));
    if (badName === undefined) return Object.entries(entries ?? {});
    throw this.fault(key, `has an unusable name, ${JSON.stringify(badName)}`, NAME_RULE);
  }

  fault(key: string, problem: string, remedy: string): DecklogError {
    return new DecklogError('invalid_input', `${this.path}: ${key} ${problem}${this.lineOf(key)}`, remedy);
  }

  /** For the end of a message. */
  lineOf(key: string): string {
    const offset = offsetOf(parseDocument(this.text).contents, key);
    return offset === undefined ? '' : ` (line ${this.text.slice(0, offset).split('\n').length})`;
  }
}

/** Where a dotted key stands, or else the nearest mapping around it. A name may hold dots itself. */
function offsetOf(node: unknown, key: string): number | undefined {
  const pairs = isMap(node)
    ? node.items.flatMap(({ key: name, value }) => (isScalar(name) ? { name, value } : []))
    : [];
  const [found] = pairs
    .filter(({ name }) => `${key}.`.startsWith(`${name.source}.`))
    .sort((one, other) => String(other.name.source).length - String(one.name.source).length);
  return (
    found && (offsetOf(found.value, key.slice(String(found.name.source).length + 1)) ?? found.name.range?.[0])
  );
}
