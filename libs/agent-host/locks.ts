import { Mutex } from 'async-mutex';

/** A mutex for each subject, kept only while it is in use. */
export class Locks {
  private readonly mutexes = new Map<string, Mutex>();

  run<Result>(subject: string, step: () => Promise<Result>): Promise<Result> {
    const mutex = this.mutexes.get(subject) ?? new Mutex();
    this.mutexes.set(subject, mutex);
    return mutex.runExclusive(step).finally(() => {
      if (!this.mutexes.get(subject)?.isLocked()) this.mutexes.delete(subject);
    });
  }
}
