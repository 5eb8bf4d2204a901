import { fail, quoteText } from '../meter.js';
import { Box } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';

const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?!$)|$)){4}$/;
const IPV6_CHARACTERS = /^[\da-f:.]{2,45}$/i;
const CIDR = /^([^/]*)\/(0|[1-9]\d{0,2})$/;

/** The canonical text of an address. Kubernetes refuses zones, and IPv4 addresses mapped into IPv6. */
function canonical(text: string): string | undefined {
  if (IPV4.test(text)) return text;
  // The URL standard has a strict parser for IPv6, and prints it as RFC 5952 does.
  const url = `http://[${text}]`;
  if (!IPV6_CHARACTERS.test(text) || !URL.canParse(url)) return undefined;
  const address = new URL(url).hostname.slice(1, -1);
  return bitsOf(address) >> 32n === 0xffffn ? undefined : address;
}

const widthOf = (address: string): number => (address.includes(':') ? 128 : 32);

function bitsOf(address: string): bigint {
  if (widthOf(address) === 32)
    return address.split('.').reduce((bits, part) => (bits << 8n) | BigInt(part), 0n);
  const hexOf = (group: string): string => group.padStart(4, '0');
  const [head = '', tail = ''] = address
    .split('::')
    .map((half) => half.split(':').filter(Boolean).map(hexOf).join(''));
  return BigInt(`0x${head.padEnd(32 - tail.length, '0')}${tail}`);
}

function addressOf(bits: bigint, width: number): string {
  const hex = bits.toString(16).padStart(width / 4, '0');
  if (width === 32) return Buffer.from(hex, 'hex').join('.');
  return parseIp(hex.replace(/.{4}(?!$)/g, '$&:')).value;
}

function canonicalCidr(text: string): string | undefined {
  const [, written = '', length = ''] = CIDR.exec(text) ?? [];
  const address = canonical(written);
  return address !== undefined && Number(length) <= widthOf(address) ? `${address}/${length}` : undefined;
}

const parseIp = (text: string): Box<'ip'> =>
  new Box('ip', canonical(text) ?? fail(`${quoteText(text)} is not an IP address`));

const parseCidr = (text: string): Box<'cidr'> =>
  new Box('cidr', canonicalCidr(text) ?? fail(`${quoteText(text)} is not a CIDR, such as 10.0.0.0/8`));

/** A lone address is a range of one. */
function rangeOf(text: string): { address: string; width: number; length: number } {
  const [address = '', length] = text.split('/');
  const width = widthOf(address);
  return { address, width, length: Number(length ?? width) };
}

function contains(outerText: string, innerText: string): boolean {
  const outer = rangeOf(outerText);
  const inner = rangeOf(innerText);
  if (outer.width !== inner.width || outer.length > inner.length) return false;
  return (bitsOf(outer.address) ^ bitsOf(inner.address)) >> BigInt(outer.width - outer.length) === 0n;
}

function masked(cidr: string): Box<'cidr'> {
  const { address, width, length } = rangeOf(cidr);
  const hostBits = BigInt(width - length);
  return new Box('cidr', `${addressOf((bitsOf(address) >> hostBits) << hostBits, width)}/${length}`);
}

const UNSPECIFIED = ['0.0.0.0', '::'];
const LOOPBACK = ['127.0.0.0/8', '::1'];
const LINK_LOCAL = ['169.254.0.0/16', 'fe80::/10'];
const NOT_GLOBAL = [...UNSPECIFIED, ...LOOPBACK, ...LINK_LOCAL, '224.0.0.0/4', 'ff00::/8', '255.255.255.255'];

const within = (ranges: readonly string[], ip: Box<'ip'>): boolean =>
  ranges.some((range) => contains(range, ip.value));

const STEPS_PER_ADDRESS = 100;

export const ADDRESSES: readonly Overload[] = [
  defineParser('ip', 'ip', parseIp),
  defineParser('isIP', 'bool', (text) => canonical(text) !== undefined),
  defineParser('ip.isCanonical', 'bool', (text) => parseIp(text).value === text),
  define('.family', ['ip'], 'int', ({ value }) => (widthOf(value) === 32 ? 4n : 6n)),
  define('.isUnspecified', ['ip'], 'bool', (ip) => within(UNSPECIFIED, ip)),
  define('.isLoopback', ['ip'], 'bool', (ip) => within(LOOPBACK, ip)),
  define('.isLinkLocalUnicast', ['ip'], 'bool', (ip) => within(LINK_LOCAL, ip)),
  define(
    '.isLinkLocalMulticast',
    ['ip'],
    'bool',
    (ip) => within(['224.0.0.0/24'], ip) || /^ff.2:/.test(ip.value),
  ),
  define('.isGlobalUnicast', ['ip'], 'bool', (ip) => !within(NOT_GLOBAL, ip)),

  defineParser('cidr', 'cidr', parseCidr),
  defineParser('isCIDR', 'bool', (text) => canonicalCidr(text) !== undefined),
  define('.containsIP', ['cidr', 'ip'], 'bool', (cidr, ip) => contains(cidr.value, ip.value)),
  define('.containsIP', ['cidr', 'string'], 'bool', (cidr, text) =>
    contains(cidr.value, parseIp(text).value),
  ),
  define('.containsCIDR', ['cidr', 'cidr'], 'bool', (cidr, other) => contains(cidr.value, other.value)),
  define('.containsCIDR', ['cidr', 'string'], 'bool', (cidr, text) =>
    contains(cidr.value, parseCidr(text).value),
  ),
  define('.ip', ['cidr'], 'ip', ({ value }) => new Box('ip', rangeOf(value).address)),
  define('.prefixLength', ['cidr'], 'int', ({ value }) => BigInt(rangeOf(value).length)),
  define('.masked', ['cidr'], 'cidr', ({ value }) => masked(value)),
].map((overload) => ({ ...overload, steps: STEPS_PER_ADDRESS }));
