import { SubjectModule } from '../event-sourcing/index.js';
import { InboxRoutes } from './api/inbox.routes.js';
import { Webhooks } from './processes/webhooks.js';
import { Subjects } from './subjects.js';

@SubjectModule(Subjects, Webhooks, InboxRoutes)
export class InboxModule {}
