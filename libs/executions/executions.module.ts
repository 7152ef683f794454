import { SubjectModule } from '../event-sourcing/index.js';
import { EventsGateway } from './api/events.gateway.js';
import { ExecutionRoutes } from './api/executions.routes.js';
import { ExecutionCommands } from './execution-commands.js';
import { Jobs } from './processes/jobs.js';
import { SilenceWatch } from './processes/silence-watch.js';

@SubjectModule(ExecutionCommands, SilenceWatch, Jobs, EventsGateway, ExecutionRoutes)
export class ExecutionsModule {}
