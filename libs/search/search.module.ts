import { Routes, type Handlers } from '../api/index.js';
import { MEMBERS, MEMBERS_AND_SERVICES } from '../contracts/index.js';
import { listCursor, SubjectModule } from '../event-sourcing/index.js';
import { Searcher } from './searcher.js';

@Routes()
class SearchRoutes {
  constructor(private readonly searcher: Searcher) {}

  readonly handlers: Handlers = {
    'GET search': async ({ caller: { id, role }, query: { q: query, cursor, limit = 20, ...only } }) => {
      const viewer = {
        id,
        seesAllExecutions: MEMBERS.includes(role),
        seesTasks: MEMBERS_AND_SERVICES.includes(role),
      };
      const paging = listCursor(id, 'search', cursor);
      const { hits, next, indexing } = await this.searcher.find({
        ...only,
        limit,
        viewer,
        query,
        from: cursor ? paging.from : undefined,
      });
      return { items: hits, nextCursor: paging.next(next), indexing };
    },
  };
}

@SubjectModule(Searcher, SearchRoutes)
export class SearchModule {}
