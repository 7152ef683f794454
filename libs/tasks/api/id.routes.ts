import { Routes, type Handlers } from '../../api/index.js';
import { DecklogError, MEMBERS_AND_SERVICES } from '../../contracts/index.js';
import { Listings } from '../../conversations/index.js';
import { TaskList, Tasks } from '../projections/tasks.js';

const NAMED_CANDIDATES = 10;

/** Turns what a person typed into whole ids. It looks only among what the caller may see. */
@Routes()
export class IdRoutes {
  constructor(
    private readonly listings: Listings,
    private readonly tasks: Tasks,
    private readonly list: TaskList,
  ) {}

  readonly handlers: Handlers = {
    'GET ids': ({ caller, query: { start, of: wanted = 'conversation' } }) => {
      const seesTasks = MEMBERS_AND_SERVICES.includes(caller.role);
      const most = NAMED_CANDIDATES + 1;
      const conversations =
        caller.scope === 'tasks' ? [] : this.listings.startingWith(caller.id, start.toLowerCase(), most);
      const tasks = seesTasks ? this.tasks.startingWith(start.toUpperCase(), most) : [];
      // A conversation that shares a task's first characters is no rival where only a task will do.
      const [id, ...others] = wanted === 'task' && tasks.length > 0 ? tasks : [...conversations, ...tasks];
      if (id === undefined) {
        const problem = `No conversation of yours, and no task, starts with "${start}".`;
        throw new DecklogError('not_found', problem, 'See "decklog ls" and "decklog task list".');
      }
      if (others.length > 0) {
        const named = [id, ...others].slice(0, NAMED_CANDIDATES).join(', ');
        const more = others.length < NAMED_CANDIDATES ? '' : ', and more';
        throw new DecklogError(
          'invalid_input',
          `That could be any of ${named}${more}.`,
          'Give more of the id.',
        );
      }
      if (tasks.includes(id)) return { id: wanted === 'task' ? id : this.conversationOf(id) };
      if (wanted === 'conversation') return { id };
      const attempt = seesTasks ? this.list.attemptWith('conversation', id) : undefined;
      if (attempt) return { id: attempt.task };
      throw new DecklogError('not_found', `The conversation ${id} belongs to no task that you may see.`);
    },
  };

  /** That of its latest attempt that had one. */
  private conversationOf(task: string): string {
    const id = this.tasks.require(task).attempts.findLast(({ conversation }) => conversation)?.conversation;
    if (id) return id;
    throw new DecklogError('not_found', `No agent has worked on task ${task}, so it has no conversation.`);
  }
}
