/**
 * This machine's zone, by a name that the usage route takes. `TZ` may give none: it can be empty, a file's path, or
 * a rule such as `JST-9`. The present offset then stands for it, where a zone is named after that.
 */
export function localTimeZone(): string {
  const { timeZone = '' } = Intl.DateTimeFormat().resolvedOptions() as { timeZone?: string };
  try {
    return Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    const hoursWest = new Date().getTimezoneOffset() / 60;
    const isNamed = hoursWest !== 0 && Number.isInteger(hoursWest) && hoursWest >= -14 && hoursWest <= 12;
    return isNamed ? `Etc/GMT${hoursWest > 0 ? '+' : ''}${hoursWest}` : 'UTC';
  }
}
