import { readFile } from 'node:fs/promises';
import { messageOf } from '../../util/errors.js';
import { textAt, type Value } from '../../util/json.js';
import { ApiClient } from '../client/api-client.js';
import { ApiError, hasStatus } from '../client/api-error.js';
import { proxyFromEnvironment } from '../client/proxy-rules.js';
import { basicAuthorization } from '../client/tunnel.js';
import type { Tokens } from './token-store.js';

export type ProviderConfig = Readonly<Record<string, string | undefined>>;

const TIMEOUT_MS = 15_000;

/** Trades a refresh token for new tokens. */
export async function refreshTokens(
  config: ProviderConfig,
  refreshToken: string,
  environment: NodeJS.ProcessEnv,
): Promise<Tokens> {
  const { 'idp-issuer-url': issuer, 'client-id': id, 'client-secret': secret = '' } = config;
  if (!issuer || !id) throw new Error('the oidc auth-provider needs idp-issuer-url and client-id');
  const ca = await authorityIn(config);

  async function call(
    address: string,
    form?: Record<string, string>,
    authorization?: string,
  ): Promise<Value> {
    const url = new URL(address);
    const client = new ApiClient({
      url: new URL(url.origin),
      proxy: proxyFromEnvironment(url, environment),
      credentials: () =>
        Promise.resolve({ headers: { ...(authorization && { authorization }) }, tls: { ca } }),
    });
    const options = { body: form && new URLSearchParams(form), timeoutMs: TIMEOUT_MS };
    try {
      return await client.request(form ? 'POST' : 'GET', url.pathname + url.search, options);
    } finally {
      client.close();
    }
  }

  try {
    const metadata = await call(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
    const endpoint = textAt(metadata, 'token_endpoint');
    if (!endpoint) throw new Error('it publishes no token_endpoint');
    const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
    const inHeader = basicAuthorization(encodeURIComponent(id), encodeURIComponent(secret));
    // Issuers differ in where they want the client's name and secret. kubectl tries in this order too.
    const answer = await call(endpoint, grant, inHeader).catch((error: unknown) => {
      if (!hasStatus(error, 400, 401, 403)) throw error;
      return call(endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
    });
    return { idToken: textAt(answer, 'id_token'), refreshToken: textAt(answer, 'refresh_token') };
  } catch (error) {
    throw new Error(`the OIDC issuer ${issuer} did not refresh the token: ${reasonOf(error)}`);
  }
}

/** Unlike a kubeconfig's other paths, kubectl takes this one from the working directory. */
async function authorityIn(config: ProviderConfig): Promise<string | undefined> {
  const { 'idp-certificate-authority': file, 'idp-certificate-authority-data': data } = config;
  return data ? Buffer.from(data, 'base64').toString() : file && readFile(file, 'utf8');
}

function reasonOf(error: unknown): string {
  const body = error instanceof ApiError ? error.body : undefined;
  const refusal = [textAt(body, 'error'), textAt(body, 'error_description')].filter(Boolean).join(': ');
  return refusal ? `${refusal}; log in again` : messageOf(error).replace('the API server', 'it');
}
