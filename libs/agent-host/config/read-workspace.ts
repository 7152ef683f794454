import { dirname, join } from 'node:path';
import { unescape } from 'node:querystring';
import { CAPABILITIES, capabilitiesOf, type DefaultGrant } from '../../contracts/index.js';
import { isObject } from '../../contracts/json-values.js';
import { resolvePath } from '../paths.js';
import type { ConfigFile } from './config-file.js';
import { ForgeSection, WorkspaceSection } from './config-sections.js';
import type { ForgeConfig, Remote, WorkspaceConfig } from './host-config.js';
import { readSandbox } from './read-seat.js';

const LOGIN_IN_URL = /(?<=^\w+:\/\/)([^/:]*)(?::([^/]*))?@/;
/** With no login, query or fragment. A forge may be served under a path. */
const REPOSITORY_URL = /^https?:\/\/[^\s/@?#]+(\/[\w.~-]+){2,}\/?$/;

/** The clone of a URL lies among the worktrees. */
export function readWorkspace(
  file: ConfigFile,
  id: string,
  value: unknown,
  worktrees: string,
): WorkspaceConfig {
  const key = `workspaces.${id}`;
  const given = isObject(value) ? value : { path: value };
  const section = file.section(WorkspaceSection, key, given);
  const { path, url, base, setup, checks, landers, forge, users, grants } = section;
  if (!path === !url) throw file.fault(key, 'must have either a path or a url', 'Give one of the two.');
  if (path?.includes('://')) throw file.fault(key, 'has a URL as its path', 'Write it as { url: … }.');
  const remote = url ? remoteAt(url) : undefined;
  if (remote && ((url !== remote.url && !remote.login) || /^https?:.*@/.test(remote.url))) {
    const remedy = 'Leave it out, or write an http or https URL as USER:PASSWORD@HOST, with %2F for a slash.';
    throw file.fault(`${key}.url`, 'has a login that cannot be used', remedy);
  }
  return {
    id,
    path: path ? resolvePath(dirname(file.path), path) : join(worktrees, 'clones', encodeURIComponent(id)),
    ...(remote && { remote }),
    ...(base && { base }),
    ...(setup && { setup: { command: setup, timeoutSeconds: section.setupSeconds } }),
    ...(checks.length > 0 && {
      checks: checks.map((command) => ({ command, timeoutSeconds: section.checkSeconds })),
    }),
    ...(landers && { landers }),
    ...(forge !== null && { forge: readForge(file, `${key}.forge`, forge, remote) }),
    users: users ?? null,
    ...(grants && { grants: readDefaultGrants(file, `${key}.grants`, grants) }),
    ...readSandbox(file, key, section.sandbox),
  };
}

/** Takes the login out of a URL, so that the URL can be shown, and can be an argument of git. */
export function remoteAt(url: string): Remote {
  const [found, user = '', password] = LOGIN_IN_URL.exec(url) ?? [];
  const isHttp = /^https?:/.test(url);
  if (!found || (!isHttp && password === undefined)) return { url };
  const login = isHttp && password !== undefined && { user: unescape(user), password: unescape(password) };
  return { url: url.replace(LOGIN_IN_URL, ''), ...(login && { login }) };
}

function readForge(file: ConfigFile, key: string, value: unknown, remote?: Remote): ForgeConfig {
  const { kind, tokenEnv, repository } = file.section(ForgeSection, key, value);
  const url = repository ?? remote?.url ?? '';
  if (REPOSITORY_URL.test(url) && URL.canParse(url))
    return { kind, tokenEnv, repository: url.replace(/(\.git)?\/?$/, '') };
  const remedy = 'Write it as https://github.com/OWNER/NAME, with no login.';
  throw file.fault(`${key}.repository`, "must be the repository's address on the web", remedy);
}

/** Reads a workspace's `grants`, which maps actors to a preset or to a list of capabilities. */
function readDefaultGrants(file: ConfigFile, key: string, grants: Record<string, unknown>): DefaultGrant[] {
  return file.named(key, grants).map(([actor, value]) => {
    const capabilities = capabilitiesOf(value);
    if (capabilities) return { actor, capabilities };
    const problem = 'must be viewer, operator, or a list of capabilities that includes observe';
    throw file.fault(`${key}.${actor}`, problem, `The capabilities are ${CAPABILITIES.join(', ')}.`);
  });
}
