import { SubjectModule } from '../event-sourcing/index.js';
import { AuditAccess } from './api/audit-access.js';
import { AuditRoutes } from './api/audit.routes.js';
import { SigningKey } from './api/signing-key.js';
import { WithholdingRoutes } from './api/withholdings.routes.js';
import { VerifyLog } from './verification/verify-log.js';

@SubjectModule(AuditAccess, SigningKey, VerifyLog, AuditRoutes, WithholdingRoutes)
export class AuditModule {}
