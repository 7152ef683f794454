/** A batch closes with the event that reaches either limit, so it holds under 2 MiB of stored JSON. */
export const BATCH_EVENTS = 256;
export const BATCH_BYTES = 1024 * 1024;
