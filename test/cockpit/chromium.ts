import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';

/** The first that starts: Ubuntu's `chromium` may be only a stub, and a download may lack its libraries. */
export function findChromium(): string | undefined {
  const onPath = ['chromium', 'google-chrome'].flatMap((name) =>
    (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)),
  );
  return [...onPath.filter(existsSync), chromium.executablePath()].find(
    (path) => spawnSync(path, ['--version']).status === 0,
  );
}

export const CHROMIUM = findChromium();

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

const UNWANTED_FEATURES = [
  // With these, each new context spends a second of CPU on an address bar that nobody sees.
  'WebUIOmniboxPopup',
  'WebUIOmniboxAimPopup',
  // The flag replaces Playwright's own, whose list has these to keep Chromium steady and off the network.
  'AimEnabled',
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'DestroyProfileOnBrowserClose',
  'HttpsUpgrades',
  'LensOverlay',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PaintHolding',
  'PreconnectToSearch',
];

export function launchChromium(): Promise<Browser> {
  // Without a display, Chromium reports no pointer at all. These numbers are those of a mouse.
  const mouse = 'primaryPointerType=4,availablePointerTypes=4,primaryHoverType=2,availableHoverTypes=2';
  return chromium.launch({
    executablePath: CHROMIUM,
    args: [
      '--disable-gpu',
      '--disable-quic',
      `--disable-features=${UNWANTED_FEATURES.join()}`,
      `--blink-settings=${mouse}`,
    ],
  });
}
