import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { listening } from './proxies.js';

export const jwtExpiringIn = (seconds: number) =>
  `e30.${Buffer.from(JSON.stringify({ exp: Math.floor(Date.now() / 1000) + seconds })).toString('base64url')}.x`;

/** An issuer that honours each refresh token once: `refresh-0`, then `refresh-1`, and so on. */
export async function startOidcIssuer(tls, idToken: () => string, { secretInForm = false } = {}) {
  const state = { refreshes: 0 };
  const server = createServer(tls, async (request, response) => {
    const json = (status, body) =>
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.method === 'GET')
      return json(200, { token_endpoint: `https://${request.headers.host}/token` });
    const form = new URLSearchParams(await text(request));
    const isClient = secretInForm
      ? form.get('client_id') === 'cli' && form.get('client_secret') === 's/1'
      : request.headers.authorization === `Basic ${btoa('cli:s%2F1')}`;
    if (!isClient) return json(401, { error: 'invalid_client' });
    if (form.get('refresh_token') !== `refresh-${state.refreshes}`)
      return json(400, { error: 'invalid_grant' });
    return json(200, {
      access_token: 'unused',
      id_token: idToken(),
      refresh_token: `refresh-${++state.refreshes}`,
    });
  });
  const { port, stop } = await listening(server);
  const config = {
    'idp-issuer-url': `https://127.0.0.1:${port}`,
    'idp-certificate-authority-data': btoa(tls.cert),
    'client-id': 'cli',
    'client-secret': 's/1',
    'id-token': jwtExpiringIn(-60),
    'refresh-token': 'refresh-0',
  };
  return { state, config, port, stop };
}
