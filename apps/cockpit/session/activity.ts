import type { SessionState } from '../../../libs/client/index.js';
import type { Status } from '../ui/badge.js';

export function isWorking({ queue }: SessionState): boolean {
  return queue.some(({ state }) => state !== 'queued');
}

export function activityOf(state: SessionState): Status {
  if (state.status !== 'live') return { tone: 'warning', label: 'Reconnecting' };
  switch (state.binding?.state) {
    case 'reserved':
      return { tone: 'busy', label: 'Starting' };
    case 'stopping':
      return { tone: 'busy', label: 'Stopping' };
    case 'uncertain':
      return { tone: 'bad', label: 'Uncertain' };
    case 'stopped':
      return { tone: 'neutral', label: 'Stopped' };
    default:
      if (state.approvals.length > 0) return { tone: 'warning', label: 'Needs approval' };
      return isWorking(state) ? { tone: 'busy', label: 'Working' } : { tone: 'good', label: 'Ready' };
  }
}
