import type { ReactNode } from 'react';
import { BehaviorSubject } from 'rxjs';
import { failureOf } from '../api/client.js';
import { useCurrent } from '../api/use-current.js';

interface Toast {
  text: string;
  isFailure: boolean;
}

const toasts$ = new BehaviorSubject<Toast[]>([]);

export function notify(text: string): void {
  show({ text, isFailure: false }, 4000);
}

/** An `AbortError` ends work for a reason that the person already knows. */
export function notifyFailure(error: unknown): void {
  if (error instanceof DOMException && error.name === 'AbortError') return;
  const { message, suggestion = '' } = failureOf(error);
  show({ text: `${message} ${suggestion}`.trim(), isFailure: true }, 9000);
}

function show(toast: Toast, durationMs: number): void {
  toasts$.next([...toasts$.value.filter(({ text }) => text !== toast.text).slice(-2), toast]);
  setTimeout(() => toasts$.next(toasts$.value.filter((other) => other !== toast)), durationMs);
}

export function Toasts(): ReactNode {
  return (
    <div className="toasts" role="status" data-react-aria-top-layer>
      {useCurrent(toasts$).map(({ text, isFailure }) => (
        <p key={text} className="toast" data-failure={isFailure || undefined}>
          {text}
        </p>
      ))}
    </div>
  );
}
