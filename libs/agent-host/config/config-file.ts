import { readFile } from 'node:fs/promises';
import { isObject, validateSync } from 'class-validator';
import { parse } from 'yaml';
import { DecklogError, ID_PATTERN } from '../../contracts/index.js';

export const NAME_RULE =
  'Use up to 128 letters, digits, dots, colons, dashes and underscores, starting with a letter or digit.';

/** A parsed decklog.yaml, whose faults are reported by file and key. */
export class ConfigFile {
  constructor(
    readonly path: string,
    readonly content: unknown,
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
      return new ConfigFile(path, parse(text, { merge: true, logLevel: 'error' }) ?? {});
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
  section<S extends object>(Section: new () => S, key: string, value: unknown): S {
    const section = new Section();
    const known = Object.keys(section);
    const keysHint = `The keys here are ${known.join(', ')}.`;
    const prefix = key && `${key}.`;
    if (!isObject(value)) throw this.fault(key || 'the top level', 'must be a mapping', keysHint);

    const unknown = Object.keys(value).find((name) => !known.includes(name));
    if (unknown !== undefined) throw this.fault(prefix + unknown, 'is not a setting', keysHint);

    const optional = known.filter((name) => section[name as keyof S] === null);
    const invalid = validateSync(Object.assign(section, value)).find(
      (error) => error.value !== null || !optional.includes(error.property),
    );
    if (!invalid) return section;
    const [problem = 'is not valid'] = Object.values(invalid.constraints ?? {});
    throw this.fault(prefix + invalid.property, problem, 'Correct it; docs/policies.md has an example.');
  }

  named(key: string, entries: Record<string, unknown> | null | undefined): [string, unknown][] {
    const badName = Object.keys(entries ?? {}).find((name) => !ID_PATTERN.test(name));
    if (badName === undefined) return Object.entries(entries ?? {});
    throw this.fault(key, `has an unusable name, ${JSON.stringify(badName)}`, NAME_RULE);
  }

  fault(key: string, problem: string, remedy: string): DecklogError {
    return new DecklogError('invalid_input', `${this.path}: ${key} ${problem}`, remedy);
  }
}
