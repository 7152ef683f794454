import { useEffect, useId, useState, type ComponentProps, type KeyboardEvent, type ReactNode } from 'react';
import type { Completion, Session } from '../../../libs/client/index.js';
import { COMPOSER_ID } from '../session/focus-composer.js';

interface Completions {
  list: ReactNode;
  /** For the text area. */
  props: ComponentProps<'textarea'>;
  /** Tells whether the key was the list's. */
  takeKey: (event: KeyboardEvent) => boolean;
}

/** Offers commands and paths for the word at the cursor. */
export function useCompletions(session: Session, text: string, write: (text: string) => void): Completions {
  const id = useId();
  /** Null while the list is dismissed, or the cursor is elsewhere. */
  const [cursor, setCursor] = useState<number | null>(null);
  const [{ typed, found, chosen }, setOffer] = useState({ typed: '', found: [] as Completion[], chosen: 0 });
  const before = text.slice(0, cursor ?? 0);
  useEffect(() => {
    let isWanted = true;
    void session.commands
      .complete(before)
      .catch(() => [])
      .then((fresh) => {
        if (!isWanted) return;
        setOffer((last) =>
          fresh.length + last.found.length > 0 ? { typed: before, found: fresh, chosen: 0 } : last,
        );
      });
    return () => void (isWanted = false);
  }, [session, before]);
  useEffect(
    () => document.getElementById(`${id}-${chosen}`)?.scrollIntoView({ block: 'nearest' }),
    [id, chosen],
  );

  const accept = ({ start, text: whole }: Completion): void => {
    const head = `${text.slice(0, start)}${whole} `;
    const input = document.getElementById(COMPOSER_ID) as HTMLTextAreaElement;
    // React then finds the value as it wants it, and leaves the cursor alone.
    input.setRangeText(`${whole} `, start, before.length, 'end');
    write(input.value);
    setCursor(head.length);
  };
  const isOpen = found.length > 0 && before !== '';

  function takeKey(event: KeyboardEvent): boolean {
    const offered =
      isOpen && typed === before && !event.nativeEvent.isComposing && !event.shiftKey && found[chosen];
    if (!offered) return false;
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    const isWhole = before.slice(offered.start) === offered.text;
    if (step !== undefined) setOffer({ typed, found, chosen: (chosen + step) % found.length });
    else if (event.key === 'Escape') setCursor(null);
    else if (event.key === 'Tab' || (event.key === 'Enter' && !isWhole)) accept(offered);
    else return false;
    event.preventDefault();
    event.stopPropagation();
    return true;
  }

  return {
    takeKey,
    props: {
      'aria-autocomplete': 'list',
      ...(isOpen && { 'aria-controls': id, 'aria-activedescendant': `${id}-${chosen}` }),
      onInput: ({ currentTarget }) => setCursor(currentTarget.selectionStart),
      onSelect: ({ currentTarget }) =>
        setCursor((last) => (last === null ? null : currentTarget.selectionStart)),
      onBlur: () => setCursor(null),
    },
    list: isOpen && (
      // The text area keeps the focus, and with it a phone's keyboard.
      <ul
        id={id}
        className="completions"
        role="listbox"
        tabIndex={0}
        aria-label="Completions"
        onMouseDown={(event) => event.preventDefault()}
      >
        {found.map((completion, index) => (
          <li
            key={completion.text}
            id={`${id}-${index}`}
            role="option"
            aria-selected={index === chosen}
            onClick={() => accept(completion)}
          >
            <code>{completion.text}</code>
            <span className="clipped muted">{completion.hint}</span>
          </li>
        ))}
      </ul>
    ),
  };
}
