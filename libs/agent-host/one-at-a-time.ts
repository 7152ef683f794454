/** Runs the steps of each subject one after another, whether or not the earlier ones failed. */
export class OneAtATime {
  private readonly latestStep = new Map<string, Promise<unknown>>();

  run<Result>(subject: string, step: () => Promise<Result>): Promise<Result> {
    const result = (this.latestStep.get(subject) ?? Promise.resolve()).then(step);
    const settled = Promise.allSettled([result]).then(() => {
      if (this.latestStep.get(subject) === settled) this.latestStep.delete(subject);
    });
    this.latestStep.set(subject, settled);
    return result;
  }
}
