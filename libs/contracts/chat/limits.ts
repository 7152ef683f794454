// Apart from the schemas, so that the command can keep to them without loading TypeBox.
export const MAX_TEXT_CHARACTERS = 262_144;
export const MAX_BLOCKS = 64;
export const DEFAULT_PAGE_ENTRIES = 50;
export const MAX_ATTACHMENTS = 10;
export const MAX_UPLOAD_BYTES = 20 * 1024 * 1024;
export const MAX_MESSAGE_BYTES = 100 * 1024 * 1024;
export const MAX_TITLE_CHARACTERS = 200;
export const MAX_PROOF_ITEMS = 4096;
