const INTERVAL_MS = 2000;

/** Says every few seconds how far a long copy has come. */
export function copyProgress(): (copied: number, total: number) => void {
  let shownAt = performance.now();
  return (copied, total) => {
    if (performance.now() - shownAt < INTERVAL_MS) return;
    shownAt = performance.now();
    console.error(`Copied ${copied} of ${total} events.`);
  };
}
