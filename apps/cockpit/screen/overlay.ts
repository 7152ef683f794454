import { BehaviorSubject } from 'rxjs';

/** What lies over the screen, of the things that any screen can open. */
export const overlay$ = new BehaviorSubject<'drawer' | 'new-conversation' | null>(null);
