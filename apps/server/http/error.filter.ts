import { Catch, Inject, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { ERROR_STATUS } from '../../../libs/contracts/index.js';
import { FailedSignIns } from '../limits/failed-sign-ins.js';
import { LOGGER } from '../startup/resources.js';
import { errorDetail } from './error-detail.js';

@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(
    @Inject(LOGGER) private readonly log: Logger,
    private readonly failedSignIns: FailedSignIns,
  ) {}

  catch(exception: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const { id, raw } = reply.request;
    const error = errorDetail(this.failedSignIns.answerTo(exception, raw), id, this.log);
    if (error.code === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
    if (error.code === 'rate_limited' || ERROR_STATUS[error.code] === ERROR_STATUS.unavailable)
      reply.header('retry-after', '1');
    reply.status(ERROR_STATUS[error.code]).type('application/json').send({ error });
  }
}
