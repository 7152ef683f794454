import { ListChecks, MessageCircleQuestion } from 'lucide-react';
import { useRef, useState, type ReactNode } from 'react';
import {
  ACCEPT_PLAN,
  KEEP_PLANNING,
  type Answers,
  type QuestionMark,
  type QuestionPart,
} from '../../../libs/client/index.js';
import { useAction } from '../api/use-action.js';
import { useArming } from '../approvals/use-arming.js';
import { Markdown } from '../markdown/markdown.js';
import { focusComposer } from '../session/focus-composer.js';
import { useSession } from '../session/use-session.js';
import { whyNotController } from '../session/why-not.js';
import { Button } from '../ui/button.js';
import { Field } from '../ui/fields.js';
import { notifyFailure } from '../ui/toasts.js';
import './questions.css';

/** The first question that waits, once no approval does. */
export function Questions(): ReactNode {
  const {
    approvals,
    questions: [first],
  } = useSession().state;
  // It stays mounted behind an approval, so that what was typed is kept.
  return first && <QuestionCard key={first.id} question={first} isHidden={approvals.length > 0} />;
}

interface Draft {
  chosen: string[];
  words: string;
}

function QuestionCard({ question, isHidden }: { question: QuestionMark; isHidden: boolean }): ReactNode {
  const { session, state } = useSession();
  const { plan, parts } = question;
  const card = useRef<HTMLElement>(null);
  const [drafts, setDrafts] = useState(parts.map((): Draft => ({ chosen: [], words: '' })));
  const tooSoon = useArming(card);
  const answering = useAction(notifyFailure);

  const blocked = whyNotController(state, 'approve') ?? tooSoon;
  const answers = drafts.map(({ chosen, words }) => (words.trim() ? [...chosen, words.trim()] : chosen));
  const give = (given: Answers) => (): void =>
    answering.run(() => session.answer(question, given).then(focusComposer));
  const change =
    (index: number) =>
    (draft: Draft): void =>
      setDrafts(drafts.with(index, draft));
  const isWhole = answers.every(({ length }) => length > 0);
  if (isHidden) return null;

  return (
    <section
      ref={card}
      className="card approval question"
      aria-label={plan === null ? 'Question' : 'Plan'}
      tabIndex={-1}
    >
      <div className="approval-head">
        {plan === null ? <MessageCircleQuestion aria-hidden /> : <ListChecks aria-hidden />}
        <h2>{plan === null ? 'The agent asks' : 'The agent proposes a plan'}</h2>
      </div>
      <div className="asked" tabIndex={0} role="group" aria-label="What is asked">
        {plan === null ? (
          parts.map((part, index) => (
            <Part key={index} part={part} draft={drafts[index] as Draft} onChange={change(index)} />
          ))
        ) : (
          <Markdown text={plan} />
        )}
      </div>
      {plan !== null && (
        <Field
          label="What should change?"
          placeholder="Nothing"
          onChange={(words) => change(0)({ chosen: [], words })}
        />
      )}
      <div className="approval-actions">
        <Button blocked={blocked} onPress={give(plan === null ? [] : isWhole ? answers : [[KEEP_PLANNING]])}>
          {plan === null ? 'Skip' : KEEP_PLANNING}
        </Button>
        <Button
          tone="primary"
          blocked={blocked ?? whyNotReady(plan !== null, isWhole)}
          isPending={answering.isPending}
          onPress={give(plan === null ? answers : [[ACCEPT_PLAN]])}
        >
          {plan === null ? 'Answer' : ACCEPT_PLAN}
        </Button>
      </div>
    </section>
  );
}

function whyNotReady(isPlan: boolean, isWhole: boolean): string | null {
  if (isPlan) return isWhole ? `Choose "${KEEP_PLANNING}" to send your words, or clear them.` : null;
  return isWhole ? null : 'Answer each question first.';
}

interface PartProps {
  part: QuestionPart;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

function Part({
  part: { text, options, multiple, free },
  draft: { chosen, words },
  onChange,
}: PartProps): ReactNode {
  const toggle = (label: string): void => {
    const others = chosen.filter((one) => one !== label);
    onChange(
      multiple
        ? { chosen: others.length < chosen.length ? others : [...chosen, label], words }
        : { chosen: [label], words: '' },
    );
  };
  return (
    <fieldset>
      <legend className="verbatim" dir="auto">
        {text}
      </legend>
      {options.map(({ label, description }, index) => (
        <label key={index} className="option">
          <input
            type={multiple ? 'checkbox' : 'radio'}
            checked={chosen.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label} <span className="muted">{description}</span>
          </span>
        </label>
      ))}
      {free && (
        <Field
          label={options.length > 0 ? 'In your own words' : 'Your answer'}
          rows={options.length > 0 ? undefined : 2}
          value={words}
          onChange={(typed) => onChange({ chosen: multiple ? chosen : [], words: typed })}
        />
      )}
    </fieldset>
  );
}
