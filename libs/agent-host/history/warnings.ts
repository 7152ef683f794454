const MAX_LINES_PER_PROBLEM = 100;
const MAX_PROBLEMS = 100;

export interface Warning {
  /** Null for what concerns the file as a whole. */
  line: number | null;
  message: string;
}

/** Bounded, since a file can be damaged on each of a million lines. */
export class Warnings {
  private readonly listed: Warning[] = [];
  private readonly counts = new Map<string, number>();
  private unlisted = 0;
  private firstUnlisted = 0;

  add(line: number, message: string): void {
    const count = this.counts.get(message) ?? 0;
    if (count < MAX_LINES_PER_PROBLEM && (count > 0 || this.counts.size < MAX_PROBLEMS)) {
      this.counts.set(message, count + 1);
      this.listed.push({ line, message });
    } else {
      this.unlisted += 1;
      this.firstUnlisted ||= line;
    }
  }

  list(): Warning[] {
    const rest = {
      line: this.firstUnlisted,
      message: `${this.unlisted} more warnings from here on are not listed.`,
    };
    return this.unlisted > 0 ? [...this.listed, rest] : this.listed;
  }
}
