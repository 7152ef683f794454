import type { SignatureV4 } from '@smithy/signature-v4';
import type { GoogleAuth } from 'google-auth-library';
import type { Provider } from './adapter.js';

// A cloud's credentials open far more than a model. So the host keeps them, and signs only calls to a model.

type Env = Record<string, string>;

const BEDROCK_CALL =
  /\/model\/[^/]+\/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)$/;
const VERTEX_CALL = /\/publishers\/[\w-]+\/models\/[\w.@-]+:((stream)?rawPredict|(stream)?generateContent)$/i;

export function bedrock(env: Env, address?: string): Provider {
  const region = env.AWS_REGION ?? env.AWS_DEFAULT_REGION ?? 'us-east-1';
  const url = address ?? `https://bedrock-runtime.${region}.amazonaws.com`;
  const provider = {
    url,
    keys: ['AWS_BEARER_TOKEN_BEDROCK'],
    withheld: /^AWS_(?!(DEFAULT_)?REGION$|BEDROCK_)/,
  };
  if (env.AWS_BEARER_TOKEN_BEDROCK) return provider;
  let signer: ReturnType<typeof awsSigner> | undefined;
  return {
    ...provider,
    async sign({ url: { protocol, hostname, pathname: path, searchParams }, method, headers, body }) {
      requireCall(BEDROCK_CALL, path);
      const query = Object.fromEntries(searchParams);
      const request = {
        protocol,
        hostname,
        path,
        query,
        method,
        body,
        headers: { host: String(headers.host) },
      };
      const signed = await (await (signer ??= awsSigner(env, region))).sign(request);
      return { ...headers, ...signed.headers };
    },
  };
}

async function awsSigner(env: Env, region: string): Promise<SignatureV4> {
  const [{ SignatureV4 }, { Hash }, { defaultProvider }] = await Promise.all([
    import('@smithy/signature-v4'),
    import('@smithy/core/serde'),
    import('@aws-sdk/credential-provider-node'),
  ]);
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey = '',
    AWS_PROFILE: profile,
  } = env;
  const credentials =
    accessKeyId && !profile
      ? { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN }
      : defaultProvider({ profile, clientConfig: { region } });
  return new SignatureV4({ service: 'bedrock', region, credentials, sha256: Hash.bind(null, 'sha256') });
}

export function vertexUrl(region = 'global'): string {
  if (region === 'us' || region === 'eu') return `https://aiplatform.${region}.rep.googleapis.com/v1`;
  return `https://${region === 'global' ? '' : `${region}-`}aiplatform.googleapis.com/v1`;
}

export function vertex({ GOOGLE_APPLICATION_CREDENTIALS: keyFile }: Env, url: string): Provider {
  let auth: GoogleAuth | undefined;
  return {
    url,
    keys: ['GOOGLE_CLOUD_API_KEY'],
    withheld: /^GOOGLE_APPLICATION_CREDENTIALS$/,
    async sign({ url: { pathname }, headers: { 'x-goog-api-key': standIn, ...headers } }) {
      requireCall(VERTEX_CALL, pathname);
      const { GoogleAuth } = await import('google-auth-library');
      // With no project named, the library would go looking for one.
      auth ??= new GoogleAuth({
        // eslint-disable-next-line @typescript-eslint/no-deprecated -- The file is the operator's, and no agent can write it.
        keyFile,
        projectId: '-',
        scopes: 'https://www.googleapis.com/auth/cloud-platform',
      });
      return { ...headers, ...Object.fromEntries(await auth.getRequestHeaders()) };
    },
  };
}

function requireCall(pattern: RegExp, path: string): void {
  if (!pattern.test(path)) throw new Error("the sandbox lends the cloud's login only to calls of a model.");
}
