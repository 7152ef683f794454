import type { Invitation } from '../../../libs/client/index.js';
import { remark } from '../conversation/wording.js';
import { print, type OutputFlags } from '../output.js';

const LOOPBACK = /^(localhost|127\..*|\[::1\])$/;
/** White on black whatever the terminal's theme, since not every camera reads an inverted code. */
const FIXED_COLOURS = (line: string): string => `\x1b[97;40m${line}\x1b[0m`;

/** Only the link goes to stdout, so that it can be piped. */
export async function showInvitation(
  invitation: Invitation,
  flags: OutputFlags & { qr?: boolean },
): Promise<void> {
  const { actor, url, expiresAt } = invitation;
  if (flags.qr && !flags.json) {
    const { renderUnicodeCompact } = await import('uqr');
    const lines = renderUnicodeCompact(url, { border: 2 }).split('\n');
    const isColoured = process.stderr.isTTY && !process.env.NO_COLOR;
    console.error((isColoured ? lines.map(FIXED_COLOURS) : lines).join('\n'));
  }
  print(flags, invitation, () => url);
  if (flags.json) return;
  const until = new Date(expiresAt).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
  remark(`This link signs one browser in as ${actor.id} (${actor.role}). It works until ${until}.`);
  if (LOOPBACK.test(new URL(url).hostname))
    remark(
      "It works only on the server's own machine. For others, start the server with DECKLOG_PUBLIC_URL.",
    );
}
