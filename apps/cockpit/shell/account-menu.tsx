import { ChevronsUpDown, KeyRound, LogOut, Monitor, Moon, ShieldCheck, Sun } from 'lucide-react';
import type { ReactNode } from 'react';
import { Button, MenuSection, Separator } from 'react-aria-components';
import { useLocation } from 'wouter';
import { client } from '../api/client.js';
import { useMe } from '../api/me.js';
import { keepOnlyFor } from '../ui/own-storage.js';
import { useCurrent } from '../api/use-current.js';
import { Avatar } from '../ui/avatar.js';
import { Item, Menu } from '../ui/menu.js';
import { notifyFailure } from '../ui/toasts.js';
import { overlay$ } from '../screen/overlay.js';
import { theme$ } from './theme.js';

async function signOut(): Promise<void> {
  await client.signOut();
  await keepOnlyFor(null);
  location.assign('/cockpit');
}

export function AccountMenu(): ReactNode {
  const { id, role, isAuditor } = useMe();
  const theme = useCurrent(theme$);
  const [, navigate] = useLocation();
  const open = (path: string): void => {
    overlay$.next(null);
    navigate(path);
  };
  const trigger = (
    <Button className="place account">
      <Avatar actor={id} />
      <span className="clipped">{id}</span>
      {role !== id && <span className="muted">{role}</span>}
      <ChevronsUpDown aria-hidden />
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuSection
        aria-label="Theme"
        selectionMode="single"
        disallowEmptySelection
        selectedKeys={[theme]}
        onSelectionChange={([chosen]) => theme$.next(String(chosen))}
      >
        <Item id="system" icon={Monitor}>
          System theme
        </Item>
        <Item id="light" icon={Sun}>
          Light
        </Item>
        <Item id="dark" icon={Moon}>
          Dark
        </Item>
      </MenuSection>
      <Separator />
      <Item icon={KeyRound} onAction={() => open(`/people/${id}`)}>
        Tokens and devices
      </Item>
      {!isAuditor && (
        <Item icon={ShieldCheck} onAction={() => open('/allowed')}>
          Always allowed
        </Item>
      )}
      <Item icon={LogOut} onAction={() => void signOut().catch(notifyFailure)}>
        Sign out
      </Item>
    </Menu>
  );
}
