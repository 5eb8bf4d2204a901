import { dig, listAt, objectAt, own, textAt, type JsonObject } from '../../../util/json.js';
import { fail, quoteText, type Meter } from '../meter.js';
import { Box, type Val } from '../values.js';
import { problemsAsDnsLabel, problemsAsSubdomain } from './named-formats.js';
import { define, type Overload } from './overload.js';

// An authorizer holds `who` asks and the request's `target`. A check holds `who`, and the `attributes` so far.

const STEPS_PER_CALL = 10;
const STEPS_PER_CHECK = 1000;
/** An object may choose these, and they are sent to the API server. */
const LONGEST_ATTRIBUTE = 4096;
/** A SubjectAccessReview reports this as an error, and Kubernetes' own `authorizer` doesn't. */
const IGNORED_SELECTOR = /^spec\.resourceAttributes\.\w+Selector (partially )?ignored/;

/** The root `authorizer`, for the `request` of an AdmissionReview. */
export function authorizerFor(request: JsonObject): Box<'authorizer'> {
  const user = own(request, 'userInfo');
  const resource = own(request, 'requestResource') ?? own(request, 'resource');
  return new Box('authorizer', {
    who: {
      user: textAt(user, 'username'),
      uid: textAt(user, 'uid'),
      groups: listAt(user, 'groups'),
      extra: own(user, 'extra'),
    },
    target: {
      group: textAt(resource, 'group'),
      resource: textAt(resource, 'resource'),
      subresource: textAt(request, 'subResource'),
      namespace: textAt(request, 'namespace'),
      name: textAt(request, 'name'),
    },
  });
}

export function requestResourceOf({ value }: Box<'authorizer'>): Val {
  if (!textAt(value, 'target', 'resource'))
    fail(
      'authorizer.requestResource needs to know the resource; give the CRD of this kind, or set request.resource',
    );
  return new Box('resourceCheck', { who: value.who, attributes: value.target });
}

const bounded = (text: string): string =>
  text.length > LONGEST_ATTRIBUTE
    ? fail(`${quoteText(text)} is longer than the ${LONGEST_ATTRIBUTE} characters that an authorizer takes`)
    : text;

const filled = (what: string, text: string): string =>
  text.trim() === '' ? fail(`${what}() needs a ${what} that is not empty`) : bounded(text);

const narrowed = (check: JsonObject, more: JsonObject): JsonObject => ({
  who: check.who,
  attributes: { ...objectAt(check, 'attributes'), ...more },
});

function asServiceAccount({ value }: Box<'authorizer'>, namespace: string, name: string): Box<'authorizer'> {
  if (problemsAsDnsLabel(bounded(namespace)).length > 0)
    fail(`${quoteText(namespace)} is not the name of a namespace`);
  if (problemsAsSubdomain(bounded(name)).length > 0)
    fail(`${quoteText(name)} is not the name of a ServiceAccount`);
  const who = {
    user: `system:serviceaccount:${namespace}:${name}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`],
  };
  return new Box('authorizer', { ...value, who });
}

function decide(check: JsonObject, field: string, more: JsonObject, meter: Meter): Box<'decision'> {
  const spec = { ...objectAt(check, 'who'), [field]: narrowed(check, more).attributes };
  meter.spend(STEPS_PER_CHECK + JSON.stringify(spec).length);
  const status = meter.authorize(spec);
  const errors = (textAt(status, 'evaluationError') ?? '').split('; ');
  return new Box('decision', {
    allowed: own(status, 'allowed') === true,
    reason: textAt(status, 'reason') ?? '',
    error: errors.filter((error) => !IGNORED_SELECTOR.test(error)).join('; '),
  });
}

export const AUTHORIZER: readonly Overload[] = [
  define('.serviceAccount', ['authorizer', 'string', 'string'], 'authorizer', asServiceAccount),
  define(
    '.path',
    ['authorizer', 'string'],
    'pathCheck',
    ({ value }, path) => new Box('pathCheck', narrowed(value, { path: filled('path', path) })),
  ),
  define(
    '.group',
    ['authorizer', 'string'],
    'groupCheck',
    ({ value }, group) => new Box('groupCheck', narrowed(value, { group: bounded(group) })),
  ),
  define(
    '.resource',
    ['groupCheck', 'string'],
    'resourceCheck',
    ({ value }, resource) =>
      new Box('resourceCheck', narrowed(value, { resource: filled('resource', resource) })),
  ),
  ...['subresource', 'namespace', 'name', 'fieldSelector', 'labelSelector'].map((field) =>
    define(`.${field}`, ['resourceCheck', 'string'], 'resourceCheck', ({ value }, text) => {
      const attribute = field.endsWith('Selector') ? { rawSelector: bounded(text) } : bounded(text);
      return new Box('resourceCheck', narrowed(value, { [field]: text === '' ? undefined : attribute }));
    }),
  ),
  define('.check', ['pathCheck', 'string'], 'decision', ({ value }, verb, meter) =>
    decide(value, 'nonResourceAttributes', { verb: bounded(verb) }, meter),
  ),
  define('.check', ['resourceCheck', 'string'], 'decision', ({ value }, verb, meter) =>
    decide(value, 'resourceAttributes', { verb: bounded(verb), version: '*' }, meter),
  ),
  define('.allowed', ['decision'], 'bool', ({ value }) => dig(value, 'allowed') === true),
  define('.errored', ['decision'], 'bool', ({ value }) => textAt(value, 'error') !== ''),
  ...['reason', 'error'].map((field) =>
    define(`.${field}`, ['decision'], 'string', ({ value }) => textAt(value, field) ?? ''),
  ),
].map((overload) => ({ ...overload, steps: STEPS_PER_CALL }));
