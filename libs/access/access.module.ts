import { Origins } from '../api/index.js';
import { SubjectModule } from '../event-sourcing/index.js';
import { AccessRoutes } from './api/access.routes.js';
import { Authenticator } from './api/authenticator.js';
import { Credentials } from './api/credentials.js';
import { Gate } from './api/gate.js';
import { OpenLoopback } from './api/open-loopback.js';
import { TokenUses } from './api/token-uses.js';
import { OpenSockets, StorageQuota } from './limits/quotas.js';
import { FailedSignIns, RequestRates } from './limits/rates.js';

@SubjectModule(
  Origins,
  TokenUses,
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
