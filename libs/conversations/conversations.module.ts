import { SubjectModule } from '../event-sourcing/index.js';
import { Agents } from '../hosts/index.js';
import { AllowRuleRoutes } from './api/allow-rule.routes.js';
import { BudgetRoutes } from './api/budget.routes.js';
import { CheckoutRoutes } from './api/checkout.routes.js';
import { ComposerRoutes } from './api/composer.routes.js';
import { Continuations } from './api/continuations.js';
import { ControlRoutes } from './api/control.routes.js';
import { ConversationList } from './api/conversation-list.js';
import { ConversationRoutes } from './api/conversation.routes.js';
import { Diffs } from './api/diffs.js';
import { Forks } from './api/forks.js';
import { ImportRoutes } from './api/import.routes.js';
import { LandingRoutes } from './api/landing.routes.js';
import { ReviewRoutes } from './api/review.routes.js';
import { ClientRequests } from './api/socket/client-requests.js';
import { SocketConnections } from './api/socket/connections.js';
import { LiveBatches } from './api/socket/presence.js';
import { BriefControl } from './api/turns/brief-control.js';
import { TurnResults } from './api/turns/turn-results.js';
import { TurnRoutes } from './api/turns/turn.routes.js';
import { ConversationCommands } from './conversation-commands.js';
import { AlwaysAllow } from './processes/always-allow.js';
import { Dispatcher } from './processes/dispatcher.js';
import { DueCommands } from './processes/due-commands.js';
import { HostedAgents, ObservationIntake } from './processes/hosted-agents.js';
import { Landings } from './processes/landings.js';
import { LiveRuns } from './processes/live-runs.js';
import { PullRequests } from './processes/pull-requests.js';
import { Undos } from './processes/undos.js';
import { CapWatch } from './projections/spending.js';

@SubjectModule(
  ConversationCommands,
  LiveRuns,
  CapWatch,
  DueCommands,
  AlwaysAllow,
  Dispatcher,
  ObservationIntake,
  { provide: Agents, useClass: HostedAgents },
  ConversationList,
  ClientRequests,
  SocketConnections,
  LiveBatches,
  Diffs,
  Continuations,
  ConversationRoutes,
  ControlRoutes,
  BriefControl,
  TurnResults,
  TurnRoutes,
  ComposerRoutes,
  AllowRuleRoutes,
  BudgetRoutes,
  CheckoutRoutes,
  Landings,
  PullRequests,
  LandingRoutes,
  ImportRoutes,
  Forks,
  Undos,
  ReviewRoutes,
)
export class ConversationsModule {}
