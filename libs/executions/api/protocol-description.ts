import { MAX_BODY_BYTES } from '../../api/index.js';
import {
  DEFAULT_SILENCE_SECONDS,
  EXECUTION_EVENT_TYPES,
  EXECUTION_PROTOCOL,
  ExecutionEvent,
  MAX_LINE_CHARACTERS,
  MAX_LISTED_EXECUTIONS,
  MAX_REPORT_EVENTS,
  MAX_SILENCE_SECONDS,
  MAX_VALUE_BYTES,
  MAX_VIEW_ITEMS,
  STREAM_CONTROL_TYPES,
  StreamControl,
} from '../../contracts/index.js';
import { MAX_RUNNING_JOBS } from '../processes/jobs.js';
import { HEARTBEAT_SECONDS } from './channel.js';
import { MAX_CHANNEL_EXECUTIONS, MAX_CHANNELS_PER_ACTOR } from './events.gateway.js';

export const PROTOCOL_DESCRIPTION = {
  protocol_version: EXECUTION_PROTOCOL,
  websocket: '/events',
  subscription: [
    {
      name: 'execution',
      description: 'An id to replay and then follow; repeatable. With none, all that happens from now.',
    },
    { name: 'after', description: 'The sequence to go on after: once, or once for each execution.' },
  ],
  heartbeat_seconds: HEARTBEAT_SECONDS,
  max_connections: MAX_CHANNELS_PER_ACTOR,
  // A replay has no bound, and the field must be a number.
  max_replay: Number.MAX_SAFE_INTEGER,
  event_types: EXECUTION_EVENT_TYPES,
  stream_types: STREAM_CONTROL_TYPES,
  // Without `discriminator`, which is no keyword of the standard.
  event_schema: { oneOf: ExecutionEvent.oneOf as object[] },
  stream_schema: { oneOf: StreamControl.oneOf as object[] },
  limits: {
    max_body_bytes: MAX_BODY_BYTES,
    max_frame_bytes: MAX_VALUE_BYTES,
    max_report_events: MAX_REPORT_EVENTS,
    max_listed_executions: MAX_LISTED_EXECUTIONS,
    max_view_items: MAX_VIEW_ITEMS,
    max_log_chars: MAX_LINE_CHARACTERS,
    max_running: MAX_RUNNING_JOBS,
    max_subscribed_executions: MAX_CHANNEL_EXECUTIONS,
    max_silence_seconds: MAX_SILENCE_SECONDS,
    silence_seconds: DEFAULT_SILENCE_SECONDS,
  },
};
