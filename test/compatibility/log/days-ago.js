// Loaded into a server, to turn its clock back. What it leaves open has run out when the next server starts.
const SHIFT_MS = 4 * 24 * 60 * 60 * 1000;
const RealDate = Date;

globalThis.Date = class extends RealDate {
  constructor(...parts) {
    super(...(parts.length > 0 ? parts : [Date.now()]));
  }

  static now() {
    return RealDate.now() - SHIFT_MS;
  }
};
