import { BehaviorSubject } from 'rxjs';

const KEY = 'decklog.theme';

/** `system`, `light` or `dark`. */
export const theme$ = new BehaviorSubject(localStorage.getItem(KEY) ?? 'system');

theme$.subscribe((theme) => {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(KEY, theme);
});
