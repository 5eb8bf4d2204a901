// A GET from the API server, as a lookup.
import { shapeOf, type Shape } from '../../../../k8s/builtins.js';
import type { KindRef } from '../../../../k8s/kinds.js';
import type { LookupSpec } from '../../../../policy/lookup.js';
import type { Json } from '../../../../util/json.js';
import { quote, toText } from '../../../../util/text.js';
import { binary, cel, stringLiteral } from '../../../cel-printer.js';
import { fieldStep } from '../../builders/paths.js';
import { kindsInInput } from '../../input-kinds.js';
import { withMarks, unmarked } from '../expressions/holes.js';
import { expressionTerm, textOfPieces } from '../expressions/jmespath.js';
import type { Names } from '../expressions/names.js';
import { certain, chosen, listsOf, uncertain, TYPE_SHAPES, type Term } from '../expressions/term.js';
import { kindAtVersion } from '../match/kinds.js';

/** What a URL of the API server's asks for. Each part may still have variables in it. */
export interface ApiPath {
  readonly group: string;
  readonly version: string;
  readonly namespace?: string;
  readonly plural: string;
  readonly name?: string;
  readonly query: URLSearchParams;
  readonly holes: readonly string[];
}

const API_PATH =
  /^\/(?:api|apis\/([^/]+))\/([^/]+)(?:\/namespaces\/([^/]+)(?=\/[^/]))?\/([^/]+)(?:\/([^/]+))?\/?$/;

export function parseApiPath(urlPath: string, names: Names): ApiPath {
  const { text, holes } = withMarks(urlPath.trim());
  const [path = '', query] = text.split('?');
  const [, group = '', version, namespace, plural, name] = API_PATH.exec(path) ?? [];
  if (version === undefined || plural === undefined || `${group}${version}`.includes('__hole'))
    throw names.refusal(
      `${quote(urlPath)} is not the path of an object or of a list of them, and only those can be looked up`,
    );
  return { group, version, namespace, plural, name, query: new URLSearchParams(query), holes };
}

export const kindOfResource = (
  { group, plural }: Pick<ApiPath, 'group' | 'plural'>,
  { parts }: Names,
): KindRef | undefined => {
  const found = kindsInInput(parts.input).findByPlural(group, plural);
  return found && { group, kind: found.kind };
};

function searchOf({ query, holes }: ApiPath, names: Names): Partial<LookupSpec> {
  const text = (part: string): Json =>
    names.template(textOfPieces(unmarked(part.trim(), holes), names), 'wanted');
  const unknown = [...query.keys()].find((key) => !['labelSelector', 'fieldSelector'].includes(key));
  const [labels, fields] = [query.get('labelSelector'), query.get('fieldSelector')];
  if (unknown !== undefined || (labels && fields))
    throw names.refusal(
      `a query with ${unknown ?? 'two selectors'} is not translated; filter in jmesPath instead`,
    );
  if (fields) {
    const [, field, value] = /^([\w.]+)==?([^,]*)$/.exec(fields) ?? [];
    if (field === undefined || value === undefined)
      throw names.refusal('only a fieldSelector with one = is translated; filter in jmesPath instead');
    return { by: `object${field.split('.').map(fieldStep).join('')}`, equals: text(value) };
  }
  if (!labels) return {};
  const matchExpressions = labels.split(/,(?![^(]*\))/).map((part) => {
    const [, absent, key, sign, value = ''] =
      /^\s*(!?)([^\s=!<>]+)\s*(==?|!=|\bin\b|\bnotin\b)?\s*\(?([^)]*)\)?\s*$/.exec(part) ?? [];
    // A variable that stands alone may hold a whole selector.
    if (key === undefined || (!sign && (value.trim() !== '' || (!absent && /^__hole\d+__$/.test(key)))))
      throw names.refusal(
        'a labelSelector is translated only if its =, !=, in and notin are written out; filter in jmesPath instead',
      );
    if (!sign) return { key: text(key), operator: absent ? 'DoesNotExist' : 'Exists' };
    return {
      key: text(key),
      operator: sign === '!=' || sign === 'notin' ? 'NotIn' : 'In',
      values: value.split(',').map(text),
    };
  });
  return { selector: { matchExpressions } };
}

const listShape = (items: Shape): Shape => ({
  type: 'object',
  name: '',
  fields: new Map(listsOf([items]).map((list) => ['items', list])),
});

function lookupTerm(path: ApiPath, plural: string, names: Names): Term {
  const kind = kindOfResource({ group: path.group, plural }, names);
  if (!kind && !path.group.includes('.'))
    throw names.refusal(`Kubernetes has no resource ${quote(plural)} in ${path.group || 'the core group'}`);
  const text = (part: string | undefined, hint: string): string | undefined =>
    part === undefined
      ? undefined
      : toText(names.template(textOfPieces(unmarked(part, path.holes), names), hint));
  const versioned = kind && { ...kind, version: path.version };
  const lookup = {
    kind: versioned ? kindAtVersion(versioned, names.parts.input) : `${plural}.${path.group}`,
    namespace: text(path.namespace, 'inNamespace'),
    name: text(path.name, 'wanted'),
    ...(path.name === undefined && searchOf(path, names)),
  };
  const shape = (versioned && shapeOf(versioned)) ?? TYPE_SHAPES.map;
  const hint =
    path.name === undefined || !kind ? plural : kind.kind.replace(/^./, (first) => first.toLowerCase());
  const found = names.variable(hint, { lookup });
  if (path.name !== undefined) return uncertain(found, [shape], { path: found.text });
  const items = certain(found, listsOf([shape]), { path: found.text });
  return certain(cel`{'items': ${found}}`, [listShape(shape)], {
    fields: (name) => (name === 'items' ? items : undefined),
  });
}

/** The answer: an object, which is null if it doesn't exist, or a list with `items`. */
export function answerTerm(path: ApiPath, names: Names, then: (answer: Term) => Term): Term {
  const [piece, ...others] = unmarked(path.plural, path.holes);
  if (typeof piece === 'string' && others.length === 0) return then(lookupTerm(path, piece, names));
  const plural =
    typeof piece === 'object' && others.length === 0 ? expressionTerm(piece.expression, names) : undefined;
  const options = plural?.constant === undefined ? plural?.options : [plural.constant];
  if (!plural || !options?.length)
    throw names.refusal(
      'the resource is a variable, so it is not known what to watch; make a rule for each, or take it from a map in context',
    );
  // A key that the map lacks is an error in the test already.
  return [...new Set(options.map(toText))]
    .map((option) => ({ option, result: then(lookupTerm(path, option, names)) }))
    .reduceRight((rest, { option, result }) => ({
      option,
      result: chosen(binary(plural.value, '==', stringLiteral(option)), result, rest.result),
    })).result;
}
