import { issueAuthority, issueLeaf } from './issue.js';
import type { SecretData } from './shared-secret.js';
import {
  expiryOf,
  hostsOf,
  isKeyOf,
  isSignedBy,
  missingHosts,
  readCertificates,
  type KeyPair,
} from './x509.js';

/** What the replicas share. The phase of a rotation can be read from it, so any of them can take the next step. */
export interface Keyring {
  readonly leaf: KeyPair;
  /** The CA that signed `leaf`. */
  readonly authority: KeyPair;
  /** During a rotation, the CA that is in `bundle` but signs nothing yet. */
  readonly successor?: KeyPair;
  /** Both of those, and earlier CAs until they expire: a replica that lags may still be serving under one. */
  readonly bundle: readonly string[];
}

export interface RotationInputs {
  readonly now: number;
  readonly validityMs: number;
  readonly hosts: readonly string[];
  /** Whether the API server has trusted `bundle` for long enough. */
  readonly settled: boolean;
}

const AUTHORITY_NAME = 'tallygate-ca';
// Leaves a long time to notice a rotation that is stuck.
const ROTATE_WITH_LIFE_LEFT = 0.4;

const rotationTime = ({ leaf }: Keyring, validityMs: number): number =>
  expiryOf(leaf.cert) - validityMs * ROTATE_WITH_LIFE_LEFT;

/** The keyring after the one step that is due; the same one if none is. */
export async function nextKeyring(ring: Keyring | undefined, inputs: RotationInputs): Promise<Keyring> {
  const { now, validityMs, settled } = inputs;
  const isLive = (cert: string): boolean => expiryOf(cert) > now;
  const missing = ring ? missingHosts(ring.leaf.cert, inputs.hosts) : inputs.hosts;
  // Hosts are only ever added: the others belong to other replicas.
  const hosts = [...(ring ? hostsOf(ring.leaf.cert) : []), ...missing];
  const bundle = ring?.bundle.filter(isLive) ?? [];
  const successor = ring?.successor && isLive(ring.successor.cert) ? ring.successor : undefined;
  // With nothing that works there is nothing to break, and so nothing to wait for.
  const working = ring && isLive(ring.leaf.cert) && isLive(ring.authority.cert);

  if (successor && (settled || !working)) {
    return { authority: successor, leaf: await issueLeaf(successor, hosts, now), bundle };
  }
  if (!working) {
    const authority = await issueAuthority(AUTHORITY_NAME, now, validityMs);
    return { authority, leaf: await issueLeaf(authority, hosts, now), bundle: [...bundle, authority.cert] };
  }
  if (missing.length > 0) return { ...ring, leaf: await issueLeaf(ring.authority, hosts, now) };
  if (!successor && now >= rotationTime(ring, validityMs)) {
    const next = await issueAuthority(AUTHORITY_NAME, now, validityMs);
    return { ...ring, successor: next, bundle: [...bundle, next.cert] };
  }
  return bundle.length < ring.bundle.length ? { ...ring, successor, bundle } : ring;
}

/** When the passing of time alone next makes a step due. */
export const nextStepTime = (ring: Keyring, validityMs: number): number =>
  Math.min(
    ring.successor ? expiryOf(ring.leaf.cert) : rotationTime(ring, validityMs),
    ...ring.bundle.map(expiryOf),
  );

export const encodeKeyring = (ring: Keyring): SecretData => ({
  'tls.crt': ring.leaf.cert,
  'tls.key': ring.leaf.key,
  'ca.crt': ring.bundle.join(''),
  'ca.key': ring.authority.key,
  'next-ca.key': ring.successor?.key,
});

/** Undefined unless the parts are all there and fit together. */
export function decodeKeyring(data: SecretData): Keyring | undefined {
  const authorities = readCertificates(data['ca.crt']);
  const pairOf = (key: string | undefined, candidates = authorities) => {
    const certificate = candidates.find((candidate) => isKeyOf(candidate, key));
    return certificate && key ? { certificate, pair: { cert: certificate.toString(), key } } : undefined;
  };
  const leaf = pairOf(data['tls.key'], readCertificates(data['tls.crt']));
  const authority = pairOf(data['ca.key']);
  if (!leaf || !authority || !isSignedBy(leaf.certificate, authority.certificate)) return undefined;
  return {
    leaf: leaf.pair,
    authority: authority.pair,
    successor: pairOf(data['next-ca.key'])?.pair,
    bundle: authorities.map((certificate) => certificate.toString()),
  };
}
