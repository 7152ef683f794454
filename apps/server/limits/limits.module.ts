import { Global, Module } from '@nestjs/common';
import { FailedSignIns } from './failed-sign-ins.js';
import { OpenSockets } from './open-sockets.js';
import { RequestRates } from './request-rates.js';
import { StorageQuota } from './storage-quota.js';

const LIMITS = [FailedSignIns, OpenSockets, RequestRates, StorageQuota];

@Global()
@Module({ providers: LIMITS, exports: LIMITS })
export class LimitsModule {}
