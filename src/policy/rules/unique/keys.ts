import { canonical, type Json } from '../../../util/json.js';
import { EvaluationError } from '../../../util/errors.js';
import { quote, toText } from '../../../util/text.js';

/** How a key is filed, and where keys that collide with it are. */
export interface KeySlots {
  /** Equal for keys that are the same key. */
  readonly identity: string;
  readonly occupies: readonly string[];
  readonly collidesWith: readonly string[];
}

function exact(key: Json): KeySlots {
  const identity = canonical(key);
  return { identity, occupies: [identity], collidesWith: [identity] };
}

const hostOf = (key: Json): string => toText(key).toLowerCase().replace(/\.$/, '');

/** A host is also filed under its parent domain, so that a wildcard finds the hosts it would cover in one read. */
function hostname(key: Json): KeySlots | undefined {
  const host = hostOf(key);
  if (host === '') return undefined;
  const identity = `=${host}`;
  const dot = host.indexOf('.');
  if (dot < 0) return { identity, occupies: [identity], collidesWith: [identity] };

  const parent = host.slice(dot);
  const wildcard = `=*${parent}`;
  const children = `<${parent}`;
  return identity === wildcard
    ? { identity, occupies: [wildcard], collidesWith: [wildcard, children] }
    : { identity, occupies: [identity, children], collidesWith: [identity, wildcard] };
}

/** The slots grow with the square of a name's length. */
const LONGEST_HOST = 253;

/** A host is also filed under every domain above it, so a wildcard finds the hosts at any depth in one read. */
function hostnameSuffix(key: Json): KeySlots | undefined {
  // Istio writes `namespace/host`, and takes `*-dev.example.com` for a wildcard. That claims its whole domain here.
  const written = hostOf(key);
  const host = written.slice(written.indexOf('/') + 1).replace(/^\*[^.]*/, '*');
  if (host === '') return undefined;
  if (host.length > LONGEST_HOST)
    throw new EvaluationError(
      `${quote(key)} is longer than the ${LONGEST_HOST} characters that a host may have`,
    );
  const identity = `=${host}`;
  const domains = [...Array.from(host.matchAll(/\./g), ({ index }) => host.slice(index)), ''];
  const [own = '', ...higher] = domains;
  const isWildcard = host.startsWith('*');
  return {
    identity,
    occupies: [identity, ...(isWildcard ? higher : domains).map((domain) => `<${domain}`)],
    collidesWith: [isWildcard ? `<${own}` : identity, ...domains.map((domain) => `=*${domain}`)],
  };
}

export const COMPARISONS = { Exact: exact, Hostname: hostname, HostnameSuffix: hostnameSuffix };
