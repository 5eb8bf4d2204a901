import type { IdentitySource, Login } from './login.js';
import { describeEntry } from './schema.js';

/** The auth-providers that kubectl no longer has, or never had, and the JavaScript client does. */
export function retiredProvider({ user, entry }: Login): IdentitySource {
  // The library keeps the token that it fetches in here.
  const subject = { name: entry.name, authProvider: user['auth-provider'] };
  return async () => {
    const { GoogleCloudPlatformAuth } = await import('@kubernetes/client-node/dist/gcp_auth.js');
    const { AzureAuth } = await import('@kubernetes/client-node/dist/azure_auth.js');
    const { FileAuth } = await import('@kubernetes/client-node/dist/file_auth.js');
    const providers = [new GoogleCloudPlatformAuth(), new AzureAuth(), new FileAuth()];
    const provider = providers.find((candidate) => candidate.isAuthProvider(subject));
    if (!provider)
      throw new Error(`${describeEntry(entry)} has an unknown auth-provider; use oidc, or an exec plugin`);
    const headers: Record<string, string> = {};
    await provider.applyAuthentication(subject, { headers });
    return { authorization: headers.Authorization?.trim() };
  };
}
