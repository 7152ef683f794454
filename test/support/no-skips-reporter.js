/** A machine without a harness may skip its tests. CI installs them all, so there a skip hides a fault. */
export default class NoSkipsReporter {
  onRunComplete(_contexts, { numPendingTests, numTodoTests }) {
    this.skipped = numPendingTests + numTodoTests;
  }

  getLastError() {
    if (!process.env.CI || this.skipped === 0) return undefined;
    const error = new Error(`${this.skipped} tests were skipped, which is a failure in CI.`);
    console.error(error.message);
    return error;
  }
}
