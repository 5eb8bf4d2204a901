import { BlockList, isIP } from 'node:net';

const PROXY_SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];
const DEFAULT_PORTS: Record<string, number> = { 'http:': 80, 'https:': 443 };
const SOCKS_PORT = 1080;
const NEVER_PROXIED = ['127.0.0.0/8', '::1'];

export interface Address {
  /** An IPv6 address has no brackets. */
  readonly host: string;
  readonly port: number;
}

export const addressOf = ({ hostname, port, protocol }: URL): Address => ({
  host: hostname.replace(/^\[(.*)\]$/, '$1'),
  port: port ? Number(port) : (DEFAULT_PORTS[protocol] ?? SOCKS_PORT),
});

/** `setting` names the value in the error, since the value itself may hold a password. */
export function parseProxy(text: string, setting: string): URL {
  const proxy = URL.parse(text.includes('://') ? text : `http://${text}`);
  if (proxy?.hostname && PROXY_SCHEMES.includes(proxy.protocol)) return proxy;
  throw new Error(`${setting} should be an http://, https:// or socks5:// URL`);
}

/** The proxy that a Go program would use for `target`. Other tools read these variables differently. */
export function proxyFromEnvironment(target: URL, environment: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string): string =>
    [environment[name], environment[name.toLowerCase()]].find(Boolean) ?? '';
  const variable = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = addressOf(target);
  const exclusions = [...NEVER_PROXIED, ...read('NO_PROXY').toLowerCase().split(',')];
  const isDirect = address.host === 'localhost' || exclusions.some((entry) => covers(entry.trim(), address));
  return isDirect || !read(variable) ? undefined : parseProxy(read(variable), variable);
}

/** An entry of `NO_PROXY` is `*`, a CIDR block, or an address or domain with an optional port. */
function covers(entry: string, { host, port }: Address): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInNetwork(host, network, Number(bits));

  const [, bracketed, plain, onlyPort] = /^(?:\[(.+)\]|([^:]+)):(\d*)$/.exec(entry) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  const name = bracketed ?? plain ?? entry;
  if (isIP(name) || isIP(host)) return isInNetwork(host, name);
  const domain = name.replace(/^\*\./, '.');
  if (domain.startsWith('.')) return host.endsWith(domain);
  return domain !== '' && `.${host}`.endsWith(`.${domain}`);
}

function isInNetwork(host: string, network: string, bits?: number): boolean {
  const familyOf = (address: string) => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const width = isIP(network) === 6 ? 128 : 32;
  if (!isIP(host) || !isIP(network) || (bits ?? 0) > width) return false;
  const block = new BlockList();
  block.addSubnet(network, bits ?? width, familyOf(network));
  return block.check(host, familyOf(host));
}
