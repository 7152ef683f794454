import { Injectable } from '@nestjs/common';
import { AttentionSubject } from '../contracts/index.js';
import { Conversations } from '../conversations/index.js';
import { categoryOf } from '../event-sourcing/index.js';
import { ExecutionStates } from '../executions/index.js';
import { Tasks } from '../tasks/index.js';

/** An item's id is the name of its subject's stream. */
export function subjectOf(stream: string): AttentionSubject {
  const type = categoryOf(stream) as AttentionSubject['type'];
  return { type, id: stream.slice(type.length + 1) };
}

@Injectable()
export class Titles {
  constructor(
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
    private readonly executions: ExecutionStates,
  ) {}

  of({ type, id }: AttentionSubject): string {
    if (type === 'task') return this.tasks.find(id)?.spec.title ?? '';
    return (type === 'conversation' ? this.conversations : this.executions).find(id)?.title ?? '';
  }
}
