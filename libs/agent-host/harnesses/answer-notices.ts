import type { Transcript } from '../observations/transcript.js';

/** By Anthropic's `stop_reason`. */
const EARLY_ENDINGS: Partial<Record<string, string>> = {
  refusal: 'The model refused to go on with this answer.',
  max_tokens: "This answer was cut off at the model's limit on output.",
  model_context_window_exceeded: "This answer was cut off because the model's context is full.",
};

/** Says what the text of an answer does not: that it is incomplete, or came from another model. */
export class AnswerNotices {
  private model: string | null = null;

  constructor(private readonly transcript: Transcript) {}

  /** The harness's name for the seat's model, which may be an alias. Only the first counts. */
  expect(model: string): void {
    this.model ??= model;
  }

  answeredBy(model: string): void {
    const before = this.model ?? model;
    this.model = model;
    if (!isSameModel(before, model))
      this.transcript.addNotice(`The model ${model} answers in place of ${before}.`);
  }

  ended(stopReason: string): void {
    const notice = EARLY_ENDINGS[stopReason];
    if (notice) this.transcript.addNotice(notice);
  }
}

/** Providers add a date to a name, and clouds a prefix and a version. Claude Code adds the size of the context. */
export function isSameModel(one: string, other: string): boolean {
  const bare = (name: string): string =>
    name
      .replace(/^.*(\/|anthropic\.)/, '')
      .replace(/([-@](\d{4}-?\d\d-?\d\d|latest))?(-v\d+(:\d+)?)?(\[.*])?$/, '');
  return bare(one) === bare(other);
}
