import type { CatalogueItem } from './chat/control.js';

/** Stands for the host and the workspace of an imported conversation, until it is continued. */
export const IMPORTED = 'imported';

export function isImported({ scope }: Pick<CatalogueItem, 'scope'>): boolean {
  return scope.host === IMPORTED;
}

/** An import is read-only too, but stays `available` until it is archived. */
export function isArchived({ readOnly, availability }: CatalogueItem): boolean {
  return readOnly && availability !== 'available';
}
