import type { ReactNode } from 'react';
import { Button, Dialog, DialogTrigger, Popover } from 'react-aria-components';
import { controllerOf } from '../../../libs/client/index.js';
import { useMe } from '../api/me.js';
import { useSession } from '../session/use-session.js';
import { Avatar } from '../ui/avatar.js';
import { count } from '../ui/quantities.js';

const FACES = 3;

export function Presence(): ReactNode {
  const { state } = useSession();
  const me = useMe();
  const controller = controllerOf(state);
  const present = new Set(
    state.connections.filter((one) => one.state === 'connected').map(({ actor }) => actor),
  );
  const actors = [...new Set([...(controller ? [controller.actor] : []), ...present])];
  const people = state.crowd ?? present.size;
  const unlisted = Math.max(0, people - present.size);
  return (
    <DialogTrigger>
      <Button className="presence" aria-label={`${count(people, 'person', 'people')} here`}>
        {actors.slice(0, FACES).map((actor) => (
          <span key={actor} data-controller={actor === controller?.actor || undefined}>
            <Avatar actor={actor} />
          </span>
        ))}
        {actors.length > FACES && <small data-more={actors.length + unlisted - FACES} />}
      </Button>
      <Popover className="popover" placement="bottom end" offset={6}>
        <Dialog aria-label="Who is here">
          <ul className="present">
            {actors.map((actor) => (
              <li key={actor}>
                <Avatar actor={actor} />
                <span className="clipped">{actor === me.id ? `${actor} (you)` : actor}</span>
                <span className="muted">
                  {actor === controller?.actor ? 'Has control' : 'Watching'}
                  {!present.has(actor) && ', away'}
                </span>
              </li>
            ))}
            {unlisted > 0 && <li className="muted">and {count(unlisted, 'other')}</li>}
          </ul>
        </Dialog>
      </Popover>
    </DialogTrigger>
  );
}
