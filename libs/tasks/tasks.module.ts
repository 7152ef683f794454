import { SubjectModule } from '../event-sourcing/index.js';
import { ClaimDesk } from './api/claim-desk.js';
import { IdRoutes } from './api/id.routes.js';
import { TaskConversationRoutes } from './api/task-conversation.routes.js';
import { TaskRoutes } from './api/tasks.routes.js';
import { AttemptChecks } from './processes/attempt-checks.js';
import { AttemptConversations } from './processes/attempt-conversations.js';
import { TaskDrains } from './processes/task-drains.js';
import { TaskLandings } from './processes/task-landings.js';
import { TaskProcess } from './processes/task-process.js';
import { TaskCommands } from './task-commands.js';
import { TaskWork } from './task-work.js';

@SubjectModule(
  TaskCommands,
  TaskWork,
  TaskDrains,
  AttemptConversations,
  AttemptChecks,
  TaskProcess,
  TaskLandings,
  ClaimDesk,
  TaskRoutes,
  TaskConversationRoutes,
  IdRoutes,
)
export class TasksModule {}
