import type { ReactNode } from 'react';
import { BehaviorSubject } from 'rxjs';
import { failureOf } from '../api/client.js';
import { useCurrent } from '../api/use-current.js';

interface Toast {
  text: string;
  isFailure: boolean;
  undo?: () => void;
}

const toasts$ = new BehaviorSubject<Toast[]>([]);

export function notify(text: string): void {
  show({ text, isFailure: false }, 4000);
}

export function offerUndo(text: string, undo: () => void): void {
  show({ text, isFailure: false, undo }, 9000);
}

/** An `AbortError` ends work for a reason that the person already knows. */
export function notifyFailure(error: unknown): void {
  if (error instanceof DOMException && error.name === 'AbortError') return;
  const { message, suggestion = '' } = failureOf(error);
  show({ text: `${message} ${suggestion}`.trim(), isFailure: true }, 9000);
}

function show(toast: Toast, durationMs: number): void {
  toasts$.next([...toasts$.value.filter(({ text }) => text !== toast.text).slice(-2), toast]);
  setTimeout(() => hide(toast), durationMs);
}

function hide(toast: Toast): void {
  toasts$.next(toasts$.value.filter((other) => other !== toast));
}

export function Toasts(): ReactNode {
  return (
    <div className="toasts" role="status" data-react-aria-top-layer>
      {useCurrent(toasts$).map((toast) => (
        <p key={toast.text} className="toast" data-failure={toast.isFailure || undefined}>
          {toast.text}
          {toast.undo && (
            <button
              type="button"
              onClick={() => {
                hide(toast);
                toast.undo?.();
              }}
            >
              Undo
            </button>
          )}
        </p>
      ))}
    </div>
  );
}
