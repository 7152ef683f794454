import { Origins } from '../api/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { AccessRoutes } from './api/access.routes.js';
import { AdminToken } from './api/admin-token.js';
import { Authenticator } from './api/authenticator.js';
import { Credentials } from './api/credentials.js';
import { Gate, OpenLoopback } from './api/gate.js';
import { TokenUses } from './api/token-uses.js';
import { FailedSignIns, OpenSockets, RequestRates, StorageQuota } from './limits.js';

@SubjectModule(
  Origins,
  TokenUses,
  AdminToken,
  Credentials,
  Authenticator,
  OpenLoopback,
  FailedSignIns,
  OpenSockets,
  RequestRates,
  StorageQuota,
  Gate,
  AccessRoutes,
)
export class AccessModule {}
