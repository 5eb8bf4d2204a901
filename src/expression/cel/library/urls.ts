import { fail, quoteText, type Meter } from '../meter.js';
import { Box, type MapKey, type Val } from '../values.js';
import { goQuoted } from './encodings.js';
import { define, defineParser, type Overload } from './overload.js';

// JavaScript's URL would lower the host's case, drop default ports and resolve dots. Go's keeps what was written.
const PARTS = /^(?:([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?|(?=\/)(?:\/\/([^/?#]*))?)([^?#]*)(?:\?([^#]*))?/i;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.~!$&'()*+,;=<>"\u0080-\uffff-]*))(?::(\d*))?$/i;
const USER = /^[\w.~!$&'()*+,;=:%@-]*$/;
const CONTROL = /[^ -~\u0080-\uffff]/;
const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const NEEDS_ESCAPE = /[^\w.~!$&'()*+,;=:@/%[\]-]/;
const UNSAFE_IN_PATH = /[^\w.~$&+,;=:@/-]+/g;

type Parts = Record<'Scheme' | 'Host' | 'Hostname' | 'Port' | 'path' | 'query', string>;

/** An absolute URL or an absolute path. */
function partsOf(text: string): Parts | undefined {
  if (text === '*') return { Scheme: '', Host: '', Hostname: '', Port: '', path: text, query: '' };
  const found = CONTROL.test(text) ? null : PARTS.exec(text);
  if (!found) return undefined;
  const [, scheme = '', afterScheme, alone = '', rest = '', query = ''] = found;
  const authority = afterScheme ?? alone;
  const at = authority.lastIndexOf('@');
  const [host, bracketed, plain = '', port = ''] = HOST.exec(authority.slice(at + 1)) ?? [];
  const path = rest.startsWith('/') ? rest : '';
  if (host === undefined || !USER.test(authority.slice(0, at + 1)) || BAD_ESCAPE.test(path)) return undefined;
  return { Scheme: scheme.toLowerCase(), Host: host, Hostname: bracketed ?? plain, Port: port, path, query };
}

function whyNotEscaped(text: string, bad: RegExp, meter: Meter): string | undefined {
  const at = text.search(bad);
  return at < 0 ? undefined : `invalid URL escape ${goQuoted(text.slice(at, at + 3), meter)}`;
}

function whyNotAuthority(authority: string, meter: Meter): string | undefined {
  const user = authority.slice(0, authority.lastIndexOf('@') + 1);
  const host = authority.slice(user.length);
  const isBracketed = host.startsWith('[');
  const last = host.lastIndexOf(isBracketed ? ']' : ':');
  if (isBracketed && last < 0) return "missing ']' in host";
  const port = last < 0 ? '' : host.slice(isBracketed ? last + 1 : last);
  if (!/^(?::\d*)?$/.test(port)) return `invalid port ${goQuoted(port, meter)} after host`;
  const [invalid] = /[^\w.~!$&'()*+,;=:<>"%[\]\u0080-\uffff-]/.exec(host) ?? [];
  if (invalid) return `invalid character ${goQuoted(invalid, meter)} in host name`;
  return (
    whyNotEscaped(host, /%(?!25|[89a-f][\da-f])/i, meter) ??
    (USER.test(user) ? whyNotEscaped(user, BAD_ESCAPE, meter) : 'net/url: invalid userinfo')
  );
}

/** Go's `ParseRequestURI`, with its messages. To it, a `#` is part of the host or the path. */
export function whyNotUri(text: string, meter: Meter): string | undefined {
  if (CONTROL.test(text)) return 'net/url: invalid control character in URL';
  if (text === '') return 'empty url';
  if (text.startsWith(':')) return 'missing protocol scheme';
  const [, scheme, authority, path = ''] =
    /^(?:([a-z][a-z\d+.-]*):(?:\/\/([^/?]*))?)?([^?]*)/i.exec(text) ?? [];
  if (!scheme && !path.startsWith('/') && text !== '*') return 'invalid URI for request';
  return (
    whyNotAuthority(authority ?? '', meter) ??
    (path.startsWith('/') ? whyNotEscaped(path, BAD_ESCAPE, meter) : undefined)
  );
}

const parse = (text: string): Parts =>
  partsOf(text) ?? fail(`${quoteText(text)} is not an absolute URL or path`);

function escapedPath({ path }: Parts): string {
  if (!NEEDS_ESCAPE.test(path)) return path;
  const bytes = Buffer.from(path)
    .toString('latin1')
    .replace(/%(..)/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return bytes.replace(UNSAFE_IN_PATH, (run) =>
    Buffer.from(run, 'latin1').toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
}

function queryOf({ query }: Parts): Map<MapKey, Val> {
  const values = new Map<string, string[]>();
  const pairs = query.split('&').filter((pair) => !pair.includes(';') && !BAD_ESCAPE.test(pair));
  for (const [key, value] of new URLSearchParams(`&${pairs.join('&')}`)) {
    const known = values.get(key);
    if (known) known.push(value);
    else values.set(key, [value]);
  }
  return values;
}

const STEPS_PER_URL = 30;

const getter = (
  name: string,
  result: 'string' | 'map',
  read: (parts: Parts) => string | Map<MapKey, Val>,
): Overload =>
  define(`.get${name}`, ['url'], result, ({ value }, meter) => {
    meter.spend(STEPS_PER_URL + 2 * value.length);
    return read(parse(value));
  });

export const URLS: readonly Overload[] = [
  defineParser('url', 'url', (text) => {
    parse(text);
    return new Box('url', text);
  }),
  {
    ...define('isURL', ['string'], 'bool', (text, meter) => whyNotUri(text, meter) === undefined),
    steps: STEPS_PER_URL,
  },
  ...(['Scheme', 'Host', 'Hostname', 'Port'] as const).map((name) =>
    getter(name, 'string', (parts) => parts[name]),
  ),
  getter('EscapedPath', 'string', escapedPath),
  getter('Query', 'map', queryOf),
];
