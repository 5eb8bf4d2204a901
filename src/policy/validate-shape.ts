import { z } from 'zod';
import type { Diagnostic } from '../expression/context.js';
import { valueAtPlace } from '../expression/path-steps.js';
import { isDeeperThan } from '../k8s/review.js';
import type { FieldPath } from '../util/errors.js';
import { isList, isObject, type Value } from '../util/json.js';
import { suggestion } from '../util/suggest.js';
import { quote, toText } from '../util/text.js';
import { MisplacedFields } from './misplaced-fields.js';

const MAX_DOCUMENT_DEPTH = 64;

const TYPE_NAMES: Record<string, string> = {
  array: 'a list',
  object: 'a map of fields',
  record: 'a map',
  string: 'a string',
  number: 'a number',
  boolean: 'true or false',
};

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const input = issue.input as Value;
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return issue.keys.map((key) => `unknown field ${quote(key)}${suggestion(key, known)}`).join('\n');
    }
    case 'invalid_type': {
      if (input === undefined) return 'is required';
      const needsQuotes = issue.expected === 'string' && typeof input !== 'object';
      const isBareTemplate = isObject(input) && Object.keys(input).some((key) => key.startsWith('{'));
      const fix =
        needsQuotes || isBareTemplate
          ? '; put it in quotes'
          : issue.expected === 'array'
            ? '; write [ ] around it'
            : '';
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}, not ${quote(input)}${fix}`;
    }
    case 'invalid_value':
      return input === undefined
        ? 'is required'
        : `can't be ${quote(input)}${suggestion(toText(input), issue.values.map(String))}`;
    case 'too_small':
      return 'must not be empty';
    default:
      return undefined;
  }
}

/** A copy that lacks the fields at `places`. */
function without(value: Value, places: readonly FieldPath[]): Value {
  if (places.length === 0) return value;
  const below = new Map<FieldPath[number] | undefined, FieldPath[]>();
  for (const [step, ...rest] of places) if (!below.get(step)?.push(rest)) below.set(step, [rest]);
  if (isList(value)) return value.map((item, index) => without(item, below.get(index) ?? []) ?? null);
  if (!isObject(value)) return value;
  const kept = Object.entries(value).filter(([key]) => !below.get(key)?.some((rest) => rest.length === 0));
  return Object.fromEntries(kept.map(([key, field]) => [key, without(field, below.get(key) ?? [])]));
}

const placeOf = (issue: z.core.$ZodIssue): FieldPath => issue.path.filter((step) => typeof step !== 'symbol');

/** Each looks through the schema, and only so many errors are shown. */
const MOST_PLACED = 200;

function aboutValue(
  { message }: z.core.$ZodIssue,
  place: FieldPath,
  isMissing: boolean,
  fields?: MisplacedFields,
): string {
  const [parent, key] = [place.slice(0, -1), place.at(-1)];
  const problem = isMissing ? 'is required' : message;
  if (typeof key !== 'string' || !fields) return problem;
  const fix = isMissing
    ? fields.swallowed(parent, key)
    : fields.isFreeForm(parent)
      ? fields.amongWritten(parent, key)
      : undefined;
  return fix ? `${problem}; ${fix}` : problem;
}

function diagnosticsOf(issue: z.core.$ZodIssue, document: Value, fields?: MisplacedFields): Diagnostic[] {
  const place = placeOf(issue);
  if (issue.code !== 'unrecognized_keys') {
    const message = aboutValue(issue, place, valueAtPlace(document, place) === undefined, fields);
    return [{ severity: 'error', place, message }];
  }
  const messages = issue.message.split('\n');
  return issue.keys.map((key, index) => {
    const home = index < MOST_PLACED ? fields?.homeOf(place, key) : undefined;
    const message = home ? `unknown field ${quote(key)} here; ${home}` : (messages[index] ?? '');
    return { severity: 'error', place: [...place, key], atKey: true, message };
  });
}

/**
 * Checks a document against a schema, in words for its author. The result is the document itself rather than zod's
 * copy, which would lose a key named `__proto__`; so schemas must not transform or fill in defaults.
 */
export function validateShape<Shape>(
  schema: z.ZodType<Shape>,
  document: Value,
  diagnostics: Diagnostic[],
): Shape | undefined {
  if (isDeeperThan(document, MAX_DOCUMENT_DEPTH)) {
    diagnostics.push({
      severity: 'error',
      place: [],
      message: `is nested more than ${MAX_DOCUMENT_DEPTH} levels deep`,
    });
    return undefined;
  }
  const issuesIn = (value: Value): z.core.$ZodIssue[] =>
    schema.safeParse(value, { error: wordIssue }).error?.issues ?? [];
  // The API server drops a field that was left empty, so a file must read the same.
  const found = issuesIn(document);
  const empty = found
    .map(placeOf)
    .filter((place) => typeof place.at(-1) === 'string' && valueAtPlace(document, place) === undefined);
  const pruned = without(document, empty);
  const issues = empty.length > 0 ? issuesIn(pruned) : found;
  const fields = new MisplacedFields(schema, document);
  for (const [index, issue] of issues.entries())
    for (const diagnostic of diagnosticsOf(issue, pruned, index < MOST_PLACED ? fields : undefined))
      diagnostics.push(diagnostic);
  return issues.length === 0 ? (pruned as Shape) : undefined;
}
