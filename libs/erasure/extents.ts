import { Injectable } from '@nestjs/common';
import { DecklogError, Erasure } from '../contracts/index.js';
import { Conversations, type Conversation } from '../conversations/index.js';
import { categoryOf, Projector, Sql, StoppedStreams } from '../event-sourcing/index.js';
import { Executions } from '../executions/index.js';
import { subjectOf } from '../inbox/index.js';
import { TaskList, Tasks, type HeldTask } from '../tasks/index.js';

export type Subject = Pick<Erasure, 'id' | 'type'>;

/** All that goes with a subject, but for its blobs. */
export interface Extent {
  /** Of the subject, and of a task's attempts' conversations and executions. */
  ids: string[];
  streams: string[];
  conversations: Conversation[];
  task: HeldTask | undefined;
}

const KINDS = ['conversation', 'task', 'execution'] as const;
/** People choose the names of these, so one could have an id in it by design. */
const NAMED_BY_PEOPLE = ['actor', 'name', 'inbox', 'webhook', 'capability'];

/** Finds what belongs to a conversation, task or execution. It goes by names, so a new kind of stream is not missed. */
@Injectable()
export class Extents {
  private readonly snapshots: Sql;

  constructor(
    projector: Projector,
    private readonly conversations: Conversations,
    private readonly tasks: Tasks,
    private readonly attempts: TaskList,
    private readonly executions: Executions,
  ) {
    this.snapshots = new Sql(projector.database);
  }

  /** Takes an id or a stream's name, or a unique start of either. */
  resolve(name: string): Subject {
    const [stream, ...others] = KINDS.flatMap((kind) =>
      this.streamsWhere(`stream >= :start AND stream < :start || '~' LIMIT 2`, {
        start: name.startsWith(`${kind}-`) ? name : `${kind}-${name}`,
      }),
    );
    if (others.length > 0)
      throw new DecklogError(
        'invalid_input',
        `That could be ${[stream, ...others].join(', ')}.`,
        'Give more of the id.',
      );
    if (stream) return this.unlessPart(subjectOf(stream));
    const { runner } = this.executions.find(name) ?? {};
    if (runner?.kind === 'conversation') throw partOf('conversation', runner.conversation);
    throw new DecklogError('not_found', 'No conversation, task or execution has that id.');
  }

  /** It reads states that are closed too. */
  of({ type: kind, id }: Subject): Extent {
    const task = (kind === 'task' && this.tasks.lastReadable(id)?.state) || undefined;
    const members = [
      { kind, id },
      ...(task?.attempts ?? []).flatMap(({ execution, conversation }) => [
        { kind: 'execution', id: execution },
        ...(conversation === null ? [] : [{ kind: 'conversation', id: conversation }]),
      ]),
    ];
    const ids = members.map((member) => member.id);
    const named = ids
      .flatMap((one) => this.streamsWhere(`instr(stream || '.', :id || '.')`, { id: one }))
      .filter((stream) => !NAMED_BY_PEOPLE.includes(categoryOf(stream)));
    return {
      ids,
      streams: [...new Set([...members.map((member) => `${member.kind}-${member.id}`), ...named])],
      conversations: ids.flatMap((one) => this.conversations.lastReadable(one)?.state ?? []),
      task,
    };
  }

  /** The conversations and tasks whose state names it, as a fork's or a dependant's does, and those that name them. */
  builtOn({ ids, streams }: Extent): string[] {
    const condition = `(stream GLOB 'conversation-*' OR stream GLOB 'task-*')
      AND EXISTS (SELECT 1 FROM json_each(:ids) WHERE instr(folded, value))`;
    const found: string[] = [];
    for (let latest = ids; latest.length > 0;) {
      const naming = this.streamsWhere(condition, { ids: JSON.stringify(latest) });
      const added = naming.filter((stream) => !streams.includes(stream) && !found.includes(stream));
      found.push(...added);
      latest = added.map((stream) => subjectOf(stream).id);
    }
    return found;
  }

  /** The other imports of the same history, which it gets when it is imported again after it was continued. */
  importedLike({ id, creator, imported }: Conversation): string[] {
    const condition = `stream GLOB 'conversation-*' AND stream != 'conversation-' || :id
      AND folded ->> '$.state.creator' = :creator AND folded ->> '$.state.imported.title' = :title`;
    return imported ? this.streamsWhere(condition, { id, creator, title: imported.title }) : [];
  }

  private streamsWhere(condition: string, values: object): string[] {
    const notErased = StoppedStreams.notErased('snapshots.stream');
    return this.snapshots.column(`SELECT stream FROM snapshots WHERE ${notErased} AND ${condition}`, values);
  }

  /** A task's result repeats what its attempts said. */
  private unlessPart(subject: Subject): Subject {
    const attempt = subject.type === 'task' ? undefined : this.attempts.attemptWith(subject.type, subject.id);
    if (attempt) throw partOf('task', attempt.task);
    return subject;
  }
}

function partOf(kind: Subject['type'], id: string): DecklogError {
  return new DecklogError(
    'refused',
    `That is a part of the ${kind} ${id}.`,
    `Erase the ${kind}, which takes it along.`,
  );
}
