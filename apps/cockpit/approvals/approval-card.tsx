import { ShieldQuestion } from 'lucide-react';
import { useEffect, useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { allowableIn, destinationIn, type Approval } from '../../../libs/client/index.js';
import { useAction } from '../api/use-action.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { whyNot } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Chord, chordOf } from '../ui/chord.js';
import { notify, notifyFailure } from '../ui/toasts.js';
import { Revealed } from '../ui/revealed.js';
import { AlwaysAllowDialog } from './always-allow-dialog.js';
import { Intent } from './intent.js';
import { useArming } from './use-arming.js';

const DISABLED_REASONS: Partial<Record<string, string>> = {
  'intent-incomplete': 'This call is too large to show whole, so it can only be denied.',
  'dialog-unsupported': 'Decklog cannot answer this kind of question.',
  'changes-permissions': 'Only the seat’s policy can change permissions.',
};

function whyDisabled(choice: Approval['choices'][number] | undefined): string | null {
  return choice?.enabled ? null : (DISABLED_REASONS[choice?.disabledReason ?? ''] ?? 'This is not offered.');
}

interface ApprovalCardProps {
  approval: Approval;
  waiting: number;
  onExplain: () => void;
}

export function ApprovalCard({ approval, waiting, onExplain }: ApprovalCardProps): ReactNode {
  const { session, state } = useSession();
  const card = useRef<HTMLElement>(null);
  const tooSoon = useArming(card);
  const [isAllowingAlways, setAllowingAlways] = useState(false);
  const answer = useAction(notifyFailure);
  const allowable = allowableIn(approval.intentDisplay.text);
  const destination = destinationIn(approval.intentDisplay.text);

  useEffect(() => {
    const focusOnChord = (event: globalThis.KeyboardEvent): void => {
      if (chordOf(event) !== '.') return;
      event.preventDefault();
      card.current?.focus();
    };
    document.addEventListener('keydown', focusOnChord);
    return () => document.removeEventListener('keydown', focusOnChord);
  }, []);

  const whyNotChoose = (effect: string): string | null =>
    whyNot(state, 'approval') ?? whyDisabled(approval.choices.find((choice) => choice.effect === effect));
  const cannotDeny = whyNotChoose('deny');
  const cannotAllow = whyNotChoose('allow-once') ?? tooSoon;
  const allow = (): void => answer.run(() => session.approve(approval).then(focusComposer));
  const deny = (): void => answer.run(() => session.deny(approval).then(focusComposer));

  const answerOnChord = (event: KeyboardEvent): void => {
    // Keys from a button bubble here too, and are not meant for the card.
    if (event.target !== card.current) return;
    const shortcuts: Partial<Record<string, [string | null, () => void]>> = {
      Enter: [cannotAllow, allow],
      Backspace: [cannotDeny, deny],
      e: [cannotDeny, onExplain],
    };
    const [blocked, act] = shortcuts[chordOf(event) ?? ''] ?? [];
    if (event.key === 'Escape') focusComposer();
    if (!act) return;
    event.preventDefault();
    if (blocked) notify(blocked);
    else act();
  };

  return (
    <section
      ref={card}
      className="card approval"
      aria-label="Approval"
      tabIndex={-1}
      onKeyDown={answerOnChord}
    >
      <div className="approval-head">
        <ShieldQuestion aria-hidden />
        <h2>
          {destination === null ? (
            <>
              Allow <code>{approval.tool}</code>?
            </>
          ) : (
            <>
              The agent wants to connect to{' '}
              <code className="exact">
                <Revealed text={destination} />
              </code>
            </>
          )}
        </h2>
        {waiting > 0 && <span className="muted">{waiting} more after this</span>}
      </div>
      <Intent approval={approval}>
        {approval.choices
          .filter(({ effect }) => effect === 'permission-change')
          .map((choice) => (
            <Button key={choice.id} small tone="quiet" blocked={whyDisabled(choice)}>
              {choice.label}
            </Button>
          ))}
      </Intent>
      <div className="approval-actions">
        <p className="keys" data-when="away">
          <Chord of="." /> to answer by keyboard
        </p>
        <p className="keys" data-when="focused">
          <Chord of="↵" /> allow <Chord of="⌫" /> deny <Chord of="E" /> explain
        </p>
        <Button blocked={cannotDeny} onPress={onExplain}>
          Deny and explain
        </Button>
        <Button blocked={cannotDeny} onPress={deny}>
          Deny
        </Button>
        {allowable && (
          <Button blocked={cannotAllow} onPress={() => setAllowingAlways(true)}>
            Always allow…
          </Button>
        )}
        <Button tone="primary" blocked={cannotAllow} isPending={answer.isPending} onPress={allow}>
          Allow once
        </Button>
      </div>
      {allowable && isAllowingAlways && (
        <AlwaysAllowDialog approval={approval} {...allowable} onClose={() => setAllowingAlways(false)} />
      )}
    </section>
  );
}
