import { Bot, CornerLeftUp } from 'lucide-react';
import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import type { ImportOutline } from '../../../../libs/client/index.js';
import { titleOf } from '../../conversation-list/conversations.js';
import { Button } from '../../ui/button.js';
import { Select } from '../../ui/fields.js';
import { Item, Menu } from '../../ui/menu.js';

interface OutlineBarProps {
  outline: ImportOutline;
  shown: string;
  onShow: (branch: string) => void;
}

export function OutlineBar({
  outline: { branches, parent, subagents },
  shown,
  onShow,
}: OutlineBarProps): ReactNode {
  const [, navigate] = useLocation();
  const open = (conversation: string): void => navigate(`/conversations/${conversation}`);
  return (
    <div className="outline-bar">
      {branches.length > 1 && (
        <Select label="Branch" value={shown} onChange={({ target }) => onShow(target.value)}>
          {branches.map(({ id, title }) => (
            <option key={id} value={id}>
              {title ? `${id}: ${title}` : id}
            </option>
          ))}
        </Select>
      )}
      {parent && (
        <Button icon={CornerLeftUp} onPress={() => open(parent.conversation)}>
          Parent conversation
        </Button>
      )}
      {subagents.length > 0 && (
        <Menu trigger={<Button icon={Bot}>{`Subagents (${subagents.length})`}</Button>}>
          {subagents.map((subagent) => (
            <Item key={subagent.conversation} icon={Bot} onAction={() => open(subagent.conversation)}>
              {titleOf(subagent)}
            </Item>
          ))}
        </Menu>
      )}
    </div>
  );
}
