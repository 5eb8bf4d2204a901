import { fail, quoteText } from '../meter.js';
import { Box, type MapKey, type Val } from '../values.js';
import { define, defineParser, type Overload } from './overload.js';

// JavaScript's URL would lower the host's case, drop default ports and resolve dots. Go's keeps what was written.
const PARTS = /^(?:([a-z][a-z\d+.-]*):(?:\/\/([^/?#]*))?|(?=\/)(?:\/\/([^/?#]*))?)([^?#]*)(?:\?([^#]*))?/i;
const HOST = /^(?:\[([\da-f:.]+)\]|([\w.~!$&'()*+,;=\u0080-\uffff-]*))(?::(\d*))?$/i;
const USER = /^[\w.~!$&'()*+,;=:%@-]*$/;
const CONTROL = /[^ -~\u0080-\uffff]/;
const BAD_ESCAPE = /%(?![\da-f]{2})/i;
const NEEDS_ESCAPE = /[^\w.~!$&'()*+,;=:@/%[\]-]/;
const UNSAFE_IN_PATH = /[^\w.~$&+,;=:@/-]+/g;

type Parts = Record<'Scheme' | 'Host' | 'Hostname' | 'Port' | 'path' | 'query', string>;

/** An absolute URL or an absolute path. */
function partsOf(text: string): Parts | undefined {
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
  defineParser('isURL', 'bool', (text) => partsOf(text) !== undefined),
  ...(['Scheme', 'Host', 'Hostname', 'Port'] as const).map((name) =>
    getter(name, 'string', (parts) => parts[name]),
  ),
  getter('EscapedPath', 'string', escapedPath),
  getter('Query', 'map', queryOf),
];
