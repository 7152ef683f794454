import { Injectable } from '@nestjs/common';
import type * as OpenId from 'openid-client';
import { Origins } from '../../api/index.js';
import { DecklogError } from '../../contracts/index.js';
import { Logger } from '../../event-sourcing/index.js';
import { Settings } from '../../settings/index.js';

const TIMEOUT_SECONDS = 10;

export type Claims = OpenId.IDToken;

/** What a browser keeps while it is at the provider, so that no other can finish its sign-in. */
export interface Checks {
  expectedState: string;
  expectedNonce: string;
  pkceCodeVerifier: string;
}

/** The OpenID provider. It is asked only when someone signs in, so that nothing else depends on it. */
@Injectable()
export class Provider {
  constructor(
    private readonly settings: Settings,
    private readonly origins: Origins,
    private readonly log: Logger,
  ) {}

  get name(): string | null {
    const { oidcIssuer } = this.settings;
    return oidcIssuer === undefined ? null : new URL(oidcIssuer).host;
  }

  async begin(): Promise<{ url: string; checks: Checks }> {
    const { openId, config } = await this.discover();
    const checks = {
      expectedState: openId.randomState(),
      expectedNonce: openId.randomNonce(),
      pkceCodeVerifier: openId.randomPKCECodeVerifier(),
    };
    // Some providers give groups only for this scope, and others refuse a scope that they do not know.
    const hasGroupsScope = config.serverMetadata().scopes_supported?.includes('groups');
    const { href: url } = openId.buildAuthorizationUrl(config, {
      redirect_uri: this.redirectUri,
      scope: `openid profile email${hasGroupsScope ? ' groups' : ''}`,
      state: checks.expectedState,
      nonce: checks.expectedNonce,
      code_challenge: await openId.calculatePKCECodeChallenge(checks.pkceCodeVerifier),
      code_challenge_method: 'S256',
    });
    return { url, checks };
  }

  /** `query` is what the provider sent the browser back with. */
  async finish(query: string, checks: Checks): Promise<Claims> {
    const { openId, config } = await this.discover();
    try {
      const tokens = await openId.authorizationCodeGrant(config, new URL(this.redirectUri + query), checks);
      const claims = tokens.claims() as Claims;
      const isWhole = this.settings.oidcGroupsClaim in claims && 'email' in claims;
      if (isWhole || !config.serverMetadata().userinfo_endpoint) return claims;
      return { ...(await openId.fetchUserInfo(config, tokens.access_token, claims.sub)), ...claims };
    } catch (error) {
      throw this.failure('unauthenticated', "The provider's answer was refused", error);
    }
  }

  private get redirectUri(): string {
    return `${this.origins.browserUrl()}/single-sign-on`;
  }

  private async discover(): Promise<{ openId: typeof OpenId; config: OpenId.Configuration }> {
    const { oidcIssuer, oidcClientId = '', oidcClientSecret } = this.settings;
    if (oidcIssuer === undefined)
      throw new DecklogError('refused', 'Single sign-on is not set up here.', 'Sign in by a link.');
    const openId = await import('openid-client');
    const issuer = new URL(oidcIssuer);
    const execute = [
      openId.enableNonRepudiationChecks,
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- The settings permit http only on this machine.
      ...(issuer.protocol === 'http:' ? [openId.allowInsecureRequests] : []),
    ];
    const config = await openId
      .discovery(issuer, oidcClientId, oidcClientSecret, undefined, { execute, timeout: TIMEOUT_SECONDS })
      .catch((error: unknown) => {
        throw this.failure('unavailable', `The provider at ${issuer.host} cannot be used now`, error);
      });
    return { openId, config };
  }

  /** Only the words are logged, since the library's errors hold the tokens. */
  private failure(code: DecklogError['code'], problem: string, error: unknown): DecklogError {
    const { message, cause, error: refusal } = error as Error & { error?: string };
    const text = `${problem}: ${refusal ?? (cause instanceof Error ? cause.message : message)}.`;
    this.log.warn(text);
    return new DecklogError(code, text, 'Try again, or sign in by a link.');
  }
}
