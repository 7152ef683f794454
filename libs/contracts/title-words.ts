/** Without case or accents. */
function plain(text: string): string {
  return text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
}

/** What a conversation is found by in a list. */
export function findableText(title: string, workspace: string): string {
  return plain(`${title} ${workspace}`);
}

/** Each must be in that text. */
export function wordsSought(typed: string): string[] {
  return plain(typed).split(/\s+/).filter(Boolean);
}
