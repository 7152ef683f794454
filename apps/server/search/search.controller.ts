import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { SEARCH_KINDS, SearchPage, type SearchKind } from '../../../libs/contracts/search.js';
import { decodeCursor, encodeCursor } from '../../../libs/event-sourcing/index.js';
import { CalledBy, type Caller } from '../access/access.guard.js';
import { ChoiceField, IntegerParameter, TextField } from '../http/field-rules.js';
import { GRANTEES, MEMBERS, Route } from '../http/route.js';
import { TASK_READERS } from '../tasks/task-roles.js';
import { Searcher } from './searcher.js';

class SearchQuery {
  @TextField(0, 1000) q!: string;
  @ChoiceField(SEARCH_KINDS, { optional: true }) source?: SearchKind;
  @TextField(1, 128, { optional: true }) in?: string;
  @TextField(0, 1024, { optional: true }) cursor = '';
  @IntegerParameter(1, 100) limit = 20;
}

@ApiTags('Search')
@Controller('api/v1/search')
export class SearchController {
  constructor(private readonly searcher: Searcher) {}

  @Get()
  @Route(GRANTEES, 'Find text in the conversations, executions and tasks that you may see', SearchPage)
  async search(
    @CalledBy() { id, role }: Caller,
    @Query() { q, cursor, ...rest }: SearchQuery,
  ): Promise<SearchPage> {
    const owner = { actor: id, purpose: 'search', stream: '$all' };
    const viewer = { id, seesAllExecutions: MEMBERS.includes(role), seesTasks: TASK_READERS.includes(role) };
    const from = cursor ? decodeCursor(cursor, owner, 0).offset : undefined;
    const { hits, next, indexing } = await this.searcher.find({ ...rest, viewer, query: q, from });
    const nextCursor = next === undefined ? null : encodeCursor(owner, { snapshot: 0, offset: next });
    return { items: hits, nextCursor, indexing };
  }
}
