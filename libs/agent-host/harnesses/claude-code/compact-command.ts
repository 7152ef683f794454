import { randomUUID } from 'node:crypto';
import { contentText } from '../content-text.js';
import type { ClaudeFrame } from './frames.js';

/** One `/compact`. Claude Code has no request for it, so it is sent as a person would type it. */
export class CompactCommand {
  readonly done: Promise<void>;
  private readonly uuid = randomUUID();
  private problem: string | null = 'It was interrupted.';
  private end!: (problem: string | null) => void;

  constructor(write: (frame: object) => void) {
    this.done = new Promise((resolve, reject) => {
      this.end = (problem) => (problem === null ? resolve() : reject(new Error(problem)));
    });
    const message = { role: 'user', content: '/compact' };
    write({ type: 'user', uuid: this.uuid, parent_tool_use_id: null, message });
  }

  /** Whether the frame was the command's own. A failure comes in the guise of an answer, and a result of success. */
  take(frame: ClaudeFrame): boolean {
    if (frame.type === 'assistant') this.problem &&= contentText(frame.message.content);
    if (frame.type === 'system' && frame.subtype === 'compact_boundary') this.problem = null;
    if (frame.type === 'command_lifecycle' && frame.command_uuid === this.uuid) {
      if (frame.state !== 'queued' && frame.state !== 'started') this.end(this.problem);
    }
    return frame.type === 'assistant' || frame.type === 'stream_event' || frame.type === 'result';
  }
}
