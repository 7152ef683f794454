import { SubjectModule } from '../event-sourcing/index.js';
import { InboxRoutes } from './api/inbox.routes.js';
import { Webhooks } from './processes/webhooks.js';
import { Titles } from './subjects.js';

@SubjectModule(Titles, Webhooks, InboxRoutes)
export class InboxModule {}
