import { parseProxy, proxyFromEnvironment } from '../client/proxy-rules.js';
import type { ClusterAccess } from '../client/session.js';
import { authorizationIn } from '../client/tunnel.js';
import type { NamedCluster } from '../named-cluster.js';
import { currentContext, findEntry, readKubeconfigs, type Entry } from './files.js';
import { identitySource, impersonationHeaders, readPem } from './identity.js';
import { parseFields, clusterSchema, contextSchema, describeEntry, userSchema } from './schema.js';

/** The server and credentials of a kubeconfig's context, read as kubectl reads them. */
export async function kubeconfigAccess(
  { kubeconfig, context: wanted }: NamedCluster,
  environment: NodeJS.ProcessEnv,
): Promise<ClusterAccess> {
  if (kubeconfig === '') throw new Error('the name is empty');
  const files = await readKubeconfigs(kubeconfig);
  const name = wanted ?? currentContext(files);
  if (name === undefined) throw new Error('it has no current-context; name a context with --context');
  const contextEntry = findEntry(files, 'context', name);
  const context = parseFields(contextEntry, contextSchema);
  const clusterEntry = findEntry(files, 'cluster', context.cluster);
  const cluster = parseFields(clusterEntry, clusterSchema);
  const url = serverUrl(cluster.server, clusterEntry);
  const isSecure = url.protocol === 'https:';
  const userEntry = findEntry(files, 'user', context.user ?? '', isSecure && context.user !== undefined);
  const user = parseFields(userEntry, userSchema);

  const inUrl = authorizationIn(url);
  const fixedHeaders = { ...impersonationHeaders(user, userEntry), ...(inUrl && { authorization: inUrl }) };
  const proxy = cluster['proxy-url']
    ? parseProxy(cluster['proxy-url'], `the proxy-url of ${describeEntry(clusterEntry)}`)
    : proxyFromEnvironment(url, environment);
  // As in kubectl, a user's credentials never travel in the clear.
  if (!isSecure)
    return { url, proxy, credentials: () => Promise.resolve({ headers: fixedHeaders, tls: {} }) };

  const identify = identitySource({ user, entry: userEntry, cluster, environment });
  return {
    url,
    proxy,
    async credentials(refused, signal) {
      const ca = await readPem(clusterEntry, cluster, 'certificate-authority');
      if (ca !== undefined && !ca.includes('CERTIFICATE-----'))
        throw new Error(
          `the certificate-authority of ${describeEntry(clusterEntry)} holds no PEM certificate`,
        );
      const { authorization, cert, key, expiresAt } = await identify({ refused, signal, ca });
      const rejectUnauthorized = !cluster['insecure-skip-tls-verify'];
      return {
        headers: { ...(authorization && { authorization }), ...fixedHeaders },
        tls: { ca, cert, key, servername: cluster['tls-server-name'], rejectUnauthorized },
        expiresAt,
      };
    },
  };
}

/** kubectl takes a bare `host:port` for plain HTTP. */
function serverUrl(server: string, entry: Entry): URL {
  const url = URL.parse(server.includes('://') ? server : `http://${server}`);
  if (url && ['https:', 'http:'].includes(url.protocol)) return url;
  throw new Error(`the server of ${describeEntry(entry)} should be an https:// or http:// URL`);
}
