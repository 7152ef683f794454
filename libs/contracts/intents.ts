// Apart from the schemas, so that the command and the cockpit can read an intent without loading TypeBox.
import { parsedJson } from './json-values.js';

/** The tool of an approval that asks for a connection. It belongs to no tool call, and needs no turn. */
export const NETWORK_TOOL = 'network';
/** What a host puts in place of a seat's secret. */
export const MASK = '[masked]';

/** A longer one is kept in a blob, and is hardly typed twice. */
const MAX_ALLOWABLE_CODE_UNITS = 8192;
/** Of a shell tool's arguments, the ones that leave what runs as it is. */
const COMMAND_ARGUMENTS = ['command', 'description', 'timeout'];

/** What an always-allow rule covers: one command, letter for letter, or one host with its port. */
export interface Allowable {
  covers: 'command' | 'host';
  text: string;
}

interface Intent {
  tool?: unknown;
  arguments?: Record<string, unknown> | null;
  replacesFile?: boolean;
}

/** Null if the call can only be allowed once. The server and the screens all go by this. */
export function allowableIn(intent: string): Allowable | null {
  // A mask could stand for any of the seat's secrets.
  if (intent.length > MAX_ALLOWABLE_CODE_UNITS || intent.includes(MASK)) return null;
  const destination = destinationIn(intent);
  if (destination !== null) return { covers: 'host', text: destination };
  const { tool, arguments: given } = parse(intent);
  if ((tool !== 'bash' && tool !== 'Bash') || typeof given?.command !== 'string') return null;
  const isOnlyCommand = Object.keys(given).every((name) => COMMAND_ARGUMENTS.includes(name));
  return isOnlyCommand ? { covers: 'command', text: given.command } : null;
}

/** As in `example.com:443`, if the intent is to connect there and holds nothing else. */
export function destinationIn(intent: string): string | null {
  const { tool, arguments: given } = parse(intent);
  const { host, port, ...others } = given ?? {};
  if (tool !== NETWORK_TOOL || typeof host !== 'string' || typeof port !== 'number') return null;
  return Object.keys(others).length > 0 ? null : `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** Whether the call writes a whole file where the host found one. */
export function replacesFile(intent: string): boolean {
  return parse(intent).replacesFile === true;
}

function parse(intent: string): Intent {
  return parsedJson(intent) ?? {};
}
