import { Observable, type Subscriber } from 'rxjs';

/** A watcher of one conversation costs nothing at a change to another, as a filter on all changes would. */
export class Watchers<Change> {
  private readonly byId = new Map<string, Set<Subscriber<Change>>>();

  constructor(changes: Observable<Change>, idOf: (change: Change) => string) {
    changes.subscribe({
      next: (change) => this.byId.get(idOf(change))?.forEach((watcher) => watcher.next(change)),
      error: (error: unknown) => this.byId.forEach((all) => all.forEach((watcher) => watcher.error(error))),
    });
  }

  isWatched(id: string): boolean {
    return this.byId.has(id);
  }

  readonly changesOf = (id: string): Observable<Change> =>
    new Observable((watcher) => {
      const watchers = this.byId.get(id) ?? new Set();
      this.byId.set(id, watchers.add(watcher));
      return () => {
        watchers.delete(watcher);
        if (watchers.size === 0) this.byId.delete(id);
      };
    });
}
