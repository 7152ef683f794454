const MAX_USER_AGENT_LENGTH = 200;

/** Such as "Safari on iOS", by which people tell their devices apart. */
export async function deviceName(userAgent = ''): Promise<string> {
  const { default: Bowser } = await import('bowser');
  const given = userAgent.slice(0, MAX_USER_AGENT_LENGTH) || 'Browser';
  const { browser, os } = Bowser.parse(given);
  return browser.name && os.name ? `${browser.name} on ${os.name}` : given;
}
