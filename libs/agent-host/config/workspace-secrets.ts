import type { ForgeConfig, Remote, WorkspaceConfig } from './host-config.js';
import { spellings } from './seat-environment.js';

type Login = NonNullable<Remote['login']>;

/** GitHub and Gitea both take a token as the password of any user. */
export function forgeLogin(forge: ForgeConfig | undefined, hostEnv: NodeJS.ProcessEnv): Login | undefined {
  const password = forge && hostEnv[forge.tokenEnv]?.trim();
  return password ? { user: 'x-access-token', password } : undefined;
}

export function basicLogin({ user, password }: Login): string {
  return Buffer.from(`${user}:${password}`).toString('base64');
}

export function workspaceSecrets({ remote, forge }: WorkspaceConfig, hostEnv: NodeJS.ProcessEnv): string[] {
  return [remote?.login, forgeLogin(forge, hostEnv)].flatMap((login) =>
    login ? [...spellings(login.password), basicLogin(login)] : [],
  );
}
