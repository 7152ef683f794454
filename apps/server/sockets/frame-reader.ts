import { Type } from '@sinclair/typebox';
import { requireFewValues } from '../../../libs/api/index.js';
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
import { ownField } from '../../../libs/contracts/json-values.js';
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

/** The largest request has some 30. */
const MAX_FRAME_VALUES = 1000;

type FrameAddress = Pick<FrameError, 'event' | 'id' | 'conversation' | 'projection'>;

export function parseJson(bytes: Buffer): unknown {
  const text = bytes.toString();
  requireFewValues(text, MAX_FRAME_VALUES, 'A frame');
  try {
    return JSON.parse(text);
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
  const data = ownField(value, 'data');
  const candidates = {
    event: ownField(value, 'event'),
    id: ownField(data, 'id'),
    conversation: ownField(data, 'conversation') ?? ownField(ownField(data, 'target'), 'conversation'),
    projection: ownField(data, 'projection'),
  };
  return Object.fromEntries(
    Object.entries(candidates).filter(([, field]) => typeof field === 'string' && ID_PATTERN.test(field)),
  );
}
