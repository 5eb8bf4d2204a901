import type { Meter } from '../meter.js';
import { Box, NONE, Optional } from '../values.js';
import { goQuoted } from './encodings.js';
import { define, type Overload } from './overload.js';
import { whyNotUri } from './urls.js';

// The messages are the API server's, word for word, since policies pass them on.

/** What is wrong with the text. */
type Check = (text: string, meter: Meter) => string[];

const STEPS_PER_CHECK = 30;
const LONGEST = { label: 63, subdomain: 253 };
const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAME = '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]';
const AT_BOTH_ENDS = 'and must start and end with an alphanumeric character';
const LIKE_A_NAME = `consist of alphanumeric characters, '-', '_' or '.', ${AT_BOTH_ENDS}`;

const unless = (holds: boolean, message: string): string[] => (holds ? [] : [message]);

const tooLong = (text: string, most: number): string[] =>
  unless(Buffer.byteLength(text) <= most, `must be no more than ${most} characters`);

function matching(pattern: string, rule: string, ...examples: string[]): (text: string) => string[] {
  const whole = new RegExp(`^${pattern}$`);
  const shown = examples.map((example) => `'${example}', `).join(' or ');
  return (text) =>
    unless(whole.test(text), `${rule} (e.g. ${shown}regex used for validation is '${pattern}')`);
}

const asLabel = matching(
  LABEL,
  `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', ${AT_BOTH_ENDS}`,
  'my-name',
  '123-abc',
);
const asSubdomain = matching(
  `${LABEL}(\\.${LABEL})*`,
  `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', ${AT_BOTH_ENDS}`,
  'example.com',
);
const asServiceName = matching(
  '[a-z]([-a-z0-9]*[a-z0-9])?',
  "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
  'my-name',
  'abc-123',
);
const asName = matching(NAME, `must ${LIKE_A_NAME}`, 'MyName', 'my.name', '123-abc');
const asLabelValue = matching(
  `(${NAME})?`,
  `a valid label must be an empty string or ${LIKE_A_NAME}`,
  'MyValue',
  'my_value',
  '12345',
);

export const problemsAsDnsLabel = (text: string): string[] => [
  ...tooLong(text, LONGEST.label),
  ...(text.includes('.') && asSubdomain(text).length === 0 ? ['must not contain dots'] : asLabel(text)),
];

export const problemsAsSubdomain = (text: string): string[] => [
  ...tooLong(text, LONGEST.subdomain),
  ...asSubdomain(text),
];

const problemsAsServiceName = (text: string): string[] => [
  ...tooLong(text, LONGEST.label),
  ...asServiceName(text),
];

function problemsAsQualifiedName(text: string): string[] {
  const parts = text.split('/', 3);
  if (parts.length > 2)
    return asName('').map(
      (rule) =>
        `a qualified name ${rule} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`,
    );
  const name = parts.pop() ?? '';
  const ofPrefix = parts.flatMap((prefix) => (prefix ? problemsAsSubdomain(prefix) : ['must be non-empty']));
  const ofName = [
    ...unless(name !== '', 'must be non-empty'),
    ...tooLong(name, LONGEST.label),
    ...asName(name),
  ];
  return [...ofPrefix.map((rule) => `prefix part ${rule}`), ...ofName.map((rule) => `name part ${rule}`)];
}

/** A `generateName` may end in a dash. Kubernetes overlooks the character before it too. */
const asPrefix =
  (check: (text: string) => string[]): Check =>
  (text) =>
    check(text.length > 1 && text.endsWith('-') ? `${text.slice(0, -2)}a` : text);

function isDate(text: string): boolean {
  const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  return !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
}

/** As lax as Kubernetes, which takes any character for the point, and any digits for the zone. */
function isDateTime(text: string): boolean {
  const [date = '', time = ''] = text.toLowerCase().split('t', 2);
  return isDate(date) && /^(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:.\d+)?(?:z|[+-]\d\d:\d\d)$/.test(time);
}

const CHECKS = new Map<string, Check>(
  Object.entries({
    dns1123Label: problemsAsDnsLabel,
    dns1123Subdomain: problemsAsSubdomain,
    dns1035Label: problemsAsServiceName,
    dns1123LabelPrefix: asPrefix(problemsAsDnsLabel),
    dns1123SubdomainPrefix: asPrefix(problemsAsSubdomain),
    dns1035LabelPrefix: asPrefix(problemsAsServiceName),
    qualifiedName: problemsAsQualifiedName,
    labelValue: (text) => [...tooLong(text, LONGEST.label), ...asLabelValue(text)],
    uri: (text, meter) => {
      const why = whyNotUri(text, meter);
      return why === undefined ? [] : [`parse ${goQuoted(text, meter)}: ${why}`];
    },
    uuid: (text) =>
      unless(/^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text), 'does not match the UUID format'),
    byte: (text) => unless(text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text), 'invalid base64'),
    date: (text) => unless(isDate(text), 'invalid date'),
    datetime: (text) => unless(isDateTime(text), 'invalid datetime'),
  } satisfies Record<string, Check>),
);

export const NAMED_FORMATS: readonly Overload[] = [
  ...Array.from(CHECKS.keys(), (name) =>
    define(`format.${name}`, [], 'format', () => new Box('format', name)),
  ),
  define('format.named', ['string'], 'optional', (name) =>
    CHECKS.has(name) ? new Optional(new Box('format', name)) : NONE,
  ),
  define('.validate', ['format', 'string'], 'optional', ({ value: name }, text, meter) => {
    meter.spend(STEPS_PER_CHECK + text.length);
    const problems = CHECKS.get(name)?.(text, meter) ?? [];
    return problems.length === 0 ? NONE : new Optional(problems);
  }),
];
