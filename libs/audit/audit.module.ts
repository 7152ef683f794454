import { SubjectModule } from '../event-sourcing/index.js';
import { AuditPages } from './api/audit-pages.js';
import { AuditRoutes } from './api/audit.routes.js';
import { SigningKey } from './api/signing-key.js';
import { WithholdingRoutes } from './api/withholdings.routes.js';
import { VerifyLog } from './processes/verify-log.js';

@SubjectModule(AuditPages, SigningKey, VerifyLog, AuditRoutes, WithholdingRoutes)
export class AuditModule {}
