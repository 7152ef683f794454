import { distinctUntilChanged, map, skip } from 'rxjs';
import type { ChatEvent, Reporter, Session } from '../../../libs/client/index.js';

/**
 * Tells the execution's log what the agent is doing, until the session ends. It quotes nothing that was said:
 * every member may read an execution, while a conversation is for those with a grant.
 */
export function narrate(session: Session, report: Reporter): void {
  session.events$.subscribe((event) => {
    const line = lineFor(event);
    if (line) report.log(line);
  });
  session.state$
    .pipe(
      map(
        ({ binding, connections }) =>
          connections.find(({ id }) => id === binding?.controllerConnection)?.actor,
      ),
      distinctUntilChanged(),
      skip(1),
    )
    .subscribe((actor) => report.log(`${actor ?? 'Nobody'} has control.`));
}

function lineFor({ type, content }: ChatEvent): string | undefined {
  switch (type) {
    case 'tool-start':
      return `The agent calls ${content.find((block) => block.type === 'tool-call')?.name ?? 'a tool'}.`;
    case 'run-settled':
      return 'A turn has ended.';
    default:
      return undefined;
  }
}
