import { LogUnavailable } from './event-log.js';

export class LogClosed extends LogUnavailable {
  constructor() {
    super('The event log is closed.', 'Try again once the server has restarted.');
  }
}
