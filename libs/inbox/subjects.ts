import { Injectable } from '@nestjs/common';
import { AttentionSubject } from '../contracts/index.js';
import { Conversations } from '../conversations/index.js';
import { categoryOf, idOf, streamName } from '../event-sourcing/index.js';
import { ExecutionStates, executionStreams } from '../executions/index.js';
import { Tasks } from '../tasks/index.js';

/** An item's id is the name of its subject's stream. */
export function subjectOf(stream: string): AttentionSubject {
  const type = categoryOf(stream) as AttentionSubject['type'];
  return { type, id: idOf(stream) };
}

@Injectable()
export class Subjects {
  constructor(
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
    private readonly executions: ExecutionStates,
  ) {}

  /** Gives nothing for a stream of any other kind. */
  titleOf(stream: string): string | undefined {
    const { type, id } = subjectOf(stream);
    if (type === 'task') return this.tasks.find(id)?.spec.title;
    if (type === 'conversation') return this.conversations.find(id)?.title;
    return stream === streamName(executionStreams, id) ? this.executions.find(id)?.title : undefined;
  }
}
