import { Catch, Inject, type ArgumentsHost, type ExceptionFilter } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import type { Logger } from 'pino';
import { ERROR_STATUS } from '../../../libs/contracts/index.js';
import { LOGGER } from '../startup/resources.js';
import { errorDetail } from './error-detail.js';

@Catch()
export class ErrorFilter implements ExceptionFilter {
  constructor(@Inject(LOGGER) private readonly log: Logger) {}

  catch(exception: unknown, host: ArgumentsHost): void {
    const reply = host.switchToHttp().getResponse<FastifyReply>();
    const error = errorDetail(exception, reply.request.id, this.log);
    if (error.code === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
    reply.status(ERROR_STATUS[error.code]).type('application/json').send({ error });
  }
}
