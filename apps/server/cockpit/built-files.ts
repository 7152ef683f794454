import { fileURLToPath } from 'node:url';

/** As seen from `dist/apps/cli/chunks/`, where this code runs. */
const BUILD = new URL('../../cockpit/', import.meta.url);

export const PAGE_FILE = fileURLToPath(new URL('index.html', BUILD));
/** Each name holds a hash of the content, and each file has compressed copies beside it. */
export const ASSETS_FOLDER = fileURLToPath(new URL('assets', BUILD));
/** What the build writes wherever the page needs the response's nonce. */
export const NONCE_PLACEHOLDER = 'DECKLOG_NONCE';
