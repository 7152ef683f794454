import { Module } from '@nestjs/common';
import { AccessModule } from '../access/access.module.js';
import { AuditAccess } from './audit-access.js';
import { AuditLogController } from './audit-log.controller.js';
import { AuditStreamsController } from './audit-streams.controller.js';
import { SigningKey } from './signing-key.js';

@Module({
  imports: [AccessModule],
  controllers: [AuditLogController, AuditStreamsController],
  providers: [AuditAccess, SigningKey],
})
export class AuditModule {}
