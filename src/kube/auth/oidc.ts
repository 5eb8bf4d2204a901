import { dig, type Value } from '../../util/json.js';
import { findEntry, readKubeconfig, type Entry } from './files.js';
import { bearer, isCurrent, type Identity, type IdentitySource, type Login } from './login.js';
import { refreshTokens, type ProviderConfig } from './oidc-issuer.js';
import { parseFields, describeEntry, userSchema, type User } from './schema.js';
import { replaceTokens, whileLocked } from './token-store.js';

// So that a token doesn't expire on its way to the API server.
const EXPIRY_MARGIN_MS = 10_000;

const configOf = (user: User): ProviderConfig => user['auth-provider']?.config ?? {};

/** The `oidc` auth-provider. An issuer may honour a refresh token only once, so its successor goes to the file. */
export function oidcProvider({ user, entry, environment }: Login): IdentitySource {
  let identity = identityOf(configOf(user)['id-token']);

  const refresh = async (): Promise<Identity> => {
    // Another program may have done it while we waited for the lock.
    const config = await storedConfig(entry);
    const stored = identityOf(config['id-token']);
    if (isCurrent(stored)) return stored;
    const spent = config['refresh-token'];
    if (!spent)
      throw new Error(`${describeEntry(entry)} has no valid id-token and no refresh-token; log in again`);
    const { idToken } = await replaceTokens(entry.path, spent, () =>
      refreshTokens(config, spent, environment),
    );
    if (!idToken) throw new Error('the OIDC issuer gave no id_token; log in again with the scope "openid"');
    return identityOf(idToken);
  };

  return async ({ refused }) => {
    if (isCurrent(identity) && !refused) return identity;
    // kubectl, or a new login, may have stored a newer one. A kubeconfig that came through a pipe is gone by now.
    const stored = await storedConfig(entry).catch(() => undefined);
    if (stored) identity = identityOf(stored['id-token']);
    if (!isCurrent(identity)) identity = await whileLocked(entry.path, refresh);
    return identity;
  };
}

async function storedConfig({ path, name }: Entry): Promise<ProviderConfig> {
  return configOf(parseFields(findEntry([await readKubeconfig(path)], 'user', name), userSchema));
}

/** A token whose expiry can't be read counts as expired. */
function identityOf(idToken = ''): Identity {
  let expiry: Value;
  try {
    expiry = dig(
      JSON.parse(Buffer.from(idToken.split('.')[1] ?? '', 'base64url').toString()) as Value,
      'exp',
    );
  } catch {
    expiry = 0;
  }
  return { ...bearer(idToken), expiresAt: (Number(expiry) || 0) * 1000 - EXPIRY_MARGIN_MS };
}
