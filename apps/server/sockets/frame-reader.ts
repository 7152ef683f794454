import { Type } from '@sinclair/typebox';
import {
  Attach,
  ClientRequest,
  closed,
  DecklogError,
  ID_PATTERN,
  oneOf,
  Subscribe,
  type ClientFrame,
  type FrameError,
} from '../../../libs/contracts/index.js';
import { requireValid } from '../../../libs/contracts/validation.js';

export const DATA_SCHEMAS = {
  attach: Attach,
  detach: Attach,
  request: ClientRequest,
  subscribe: Subscribe,
  unsubscribe: Subscribe,
  ping: closed({}),
};

const Envelope = Type.Object({
  event: oneOf(...(Object.keys(DATA_SCHEMAS) as ClientFrame['event'][])),
  data: Type.Unknown(),
});

/** The largest request has some 30. Parsed, 4 MiB of empty arrays would take over 100 MiB. */
const MAX_FRAME_VALUES = 1000;
const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

type FrameAddress = Pick<FrameError, 'event' | 'id' | 'conversation' | 'projection'>;

export function parseJson(bytes: Buffer): unknown {
  if (bytes.length > MAX_FRAME_VALUES && hasTooManyValues(bytes))
    throw new DecklogError(
      'too_large',
      `A frame can hold ${MAX_FRAME_VALUES} values, at all depths together.`,
    );
  try {
    return JSON.parse(bytes.toString());
  } catch (error) {
    throw new DecklogError(
      'invalid_input',
      `The frame is not JSON: ${(error as Error).message}`,
      'Send one {"event", "data"} object in each message.',
    );
  }
}

export function requireFrame(value: unknown): ClientFrame {
  const { event, data } = requireValid(Envelope, value, 'frame');
  return { event, data: requireValid(DATA_SCHEMAS[event], data, 'data') } as ClientFrame;
}

/** As much as can be read of what a frame was about, however malformed, so that its sender can match the error to it. */
export function addressOf(value: unknown): FrameAddress {
  const data = fieldOf(value, 'data');
  const candidates = {
    event: fieldOf(value, 'event'),
    id: fieldOf(data, 'id'),
    conversation: fieldOf(data, 'conversation') ?? fieldOf(fieldOf(data, 'target'), 'conversation'),
    projection: fieldOf(data, 'projection'),
  };
  return Object.fromEntries(
    Object.entries(candidates).filter(([, field]) => typeof field === 'string' && ID_PATTERN.test(field)),
  );
}

/** Each value but the outermost follows a comma or an opening bracket. Nothing is built, so this costs no memory. */
function hasTooManyValues(bytes: Buffer): boolean {
  let values = 1;
  let isInString = false;
  for (let index = 0; index < bytes.length && values <= MAX_FRAME_VALUES; index += 1) {
    const byte = bytes[index];
    if (byte === QUOTE) isInString = !isInString;
    else if (byte === BACKSLASH) index += 1;
    else if (!isInString && (byte === COMMA || byte === BRACKET || byte === BRACE)) values += 1;
  }
  return values > MAX_FRAME_VALUES;
}

function fieldOf(value: unknown, name: string): unknown {
  return (value as Record<string, unknown> | null | undefined)?.[name];
}
