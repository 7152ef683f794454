import { SubjectModule } from '../event-sourcing/index.js';
import { AgentRoutes } from './agents.routes.js';
import { Removals } from './removal/removals.js';
import { RemovalRoutes } from './removal/removal.routes.js';
import { Provider } from './sign-on/provider.js';
import { SignOnRoutes } from './sign-on/sign-on.routes.js';

@SubjectModule(Removals, RemovalRoutes, AgentRoutes, Provider, SignOnRoutes)
export class PeopleModule {}
