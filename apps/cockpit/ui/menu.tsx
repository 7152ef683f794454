import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Menu as AriaMenu, MenuItem, MenuTrigger, Popover, Text } from 'react-aria-components';

export function Menu({ trigger, children }: { trigger: ReactNode; children: ReactNode }): ReactNode {
  return (
    <MenuTrigger>
      {trigger}
      <Popover className="popover" placement="bottom end" offset={6}>
        <AriaMenu className="menu">{children}</AriaMenu>
      </Popover>
    </MenuTrigger>
  );
}

interface ItemProps {
  id?: string;
  icon: LucideIcon;
  children: string;
  hint?: string;
  isDrastic?: boolean;
  /** Why it cannot be used now, which is shown under its label. */
  blocked?: string | null;
  onAction?: () => void;
}

export function Item({ icon: Icon, children, hint, isDrastic, blocked, ...item }: ItemProps): ReactNode {
  return (
    <MenuItem
      className="menu-item"
      data-drastic={isDrastic}
      textValue={children}
      isDisabled={Boolean(blocked)}
      {...item}
    >
      <Icon aria-hidden />
      <Text slot="label">{children}</Text>
      {(hint ?? blocked) && <Text slot="description">{[hint, blocked].filter(Boolean).join(' ')}</Text>}
    </MenuItem>
  );
}
