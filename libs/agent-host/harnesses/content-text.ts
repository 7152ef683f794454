export type NativeContent = string | { type: string; text?: string }[];

/** The contract's tool results are text, so a block of another kind, such as an image, is only named. */
export function contentText(content: NativeContent = ''): string {
  return typeof content === 'string'
    ? content
    : content.map(({ type, text }) => text ?? `[${type}]`).join('\n');
}
