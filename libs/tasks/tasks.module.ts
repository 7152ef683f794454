import { SubjectModule } from '../event-sourcing/index.js';
import { ClaimDesk } from './api/claim-desk.js';
import { IdRoutes } from './api/id.routes.js';
import { TaskRoutes } from './api/tasks.routes.js';
import { AttemptChecks } from './processes/attempt-checks.js';
import { AttemptConversations } from './processes/attempt-conversations.js';
import { TaskDrains } from './processes/task-drains.js';
import { TaskProcess } from './processes/task-process.js';
import { TaskCommands } from './task-commands.js';

@SubjectModule(
  TaskCommands,
  TaskDrains,
  AttemptConversations,
  AttemptChecks,
  TaskProcess,
  ClaimDesk,
  TaskRoutes,
  IdRoutes,
)
export class TasksModule {}
