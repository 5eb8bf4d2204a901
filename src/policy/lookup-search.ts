import type { Context } from '../expression/context.js';
import { forIndex } from '../expression/detached-scope.js';
import { compilePath } from '../expression/path.js';
import type { RecordedRead } from '../expression/reads.js';
import { STEPS_PER_GLANCE, type Scope } from '../expression/scope.js';
import { compileValue } from '../expression/template.js';
import type { KubeObject } from '../k8s/kube-object.js';
import { parseSelector, selects, type Requirement, type Selector } from '../k8s/selector.js';
import { canonical, isList, isObject, type Json, type Value } from '../util/json.js';
import { toText } from '../util/text.js';

export const SEARCH_FIELDS = ['selector', 'selecting', 'by'] as const;

interface SearchSpec {
  readonly selector?: Json;
  readonly labelsAt?: string;
  readonly selecting?: Json;
  readonly by?: string;
  readonly equals?: Json;
}

/** One way of finding a list of objects: how they are filed, and which files to open for a request. */
export interface Search {
  /** Equal for searches that file objects alike. */
  readonly definition: Json;
  keysOf(object: KubeObject): string[];
  query(scope: Scope): Query;
}

interface Query {
  /** Keys under which every answer is filed. */
  keys(sizeOf: (key: string) => number): string[];
  accepts(object: KubeObject): boolean;
}

const EVERYTHING = '*';
/** A selector with more values is tried on every request, which costs less than a bucket for each value. */
const MOST_ANCHORS = 64;
const pair = (key: string, value: string): string => `${key}=${value}`;
const pairsOf = (labels: Value): string[] =>
  isObject(labels) ? Object.entries(labels).map(([key, value]) => pair(key, toText(value))) : [];

/** The keys of which an object that meets the requirement has one. */
function anchorsOf({ key, operator, values }: Requirement): string[] | undefined {
  return operator === 'In' ? values.map((value) => pair(key, value)) : undefined;
}

/** For reading a selector, or holding one set of labels against it. A tenant may have written it. */
const stepsFor = (selector: Selector): number =>
  STEPS_PER_GLANCE * selector.reduce((size, { values }) => size + 1 + values.length, 0);

/** Compiles a path into the looked-up object, which is `object` there. */
function compileInner<Result>(
  source: string,
  context: Context,
  reads: RecordedRead[],
  read: (values: Value[]) => Result,
) {
  const own: RecordedRead[] = [];
  const path = compilePath(source, context.recordingOnlyInto(own));
  if (own.some(({ root }) => root !== 'object'))
    context.error('this is a path in the looked-up object, so it starts with "object"');
  reads.push(...own);
  const evaluate = forIndex((scope) => read(path.all(scope)));
  return (object: KubeObject): Result | undefined => evaluate(object, undefined);
}

function bySelector(selector: Json, labelsAt: string, context: Context, reads: RecordedRead[]): Search {
  const labelsIn = compileInner(labelsAt, context.at('labelsAt'), reads, ([labels]) => labels);
  const wanted = compileValue(selector, context.at('selector'));
  return {
    definition: { labelsAt },
    keysOf: (object) => [EVERYTHING, ...pairsOf(labelsIn(object))],
    query(scope) {
      const requirements = parseSelector(wanted.render(scope));
      const steps = stepsFor(requirements);
      scope.spend(steps);
      return {
        keys(sizeOf) {
          const size = (keys: string[]): number => keys.reduce((total, key) => total + sizeOf(key), 0);
          const choices = requirements.map(anchorsOf).filter((keys) => keys !== undefined);
          return choices.reduce((best, keys) => (size(keys) < size(best) ? keys : best), [EVERYTHING]);
        },
        accepts(object) {
          scope.spend(steps);
          return selects(requirements, labelsIn(object));
        },
      };
    },
  };
}

function bySelecting(labels: Json, context: Context, reads: RecordedRead[]): Search {
  const selectorIn = compileInner(
    'object.spec.selector',
    context.at('selecting'),
    reads,
    ([selector]): Selector | undefined => (selector === undefined ? undefined : parseSelector(selector)),
  );
  const wanted = compileValue(labels, context.at('selecting'));
  return {
    definition: 'selecting',
    keysOf(object) {
      const selector = selectorIn(object);
      const anchor = selector?.find(
        ({ operator, values }) => operator === 'In' && values.length <= MOST_ANCHORS,
      );
      return selector ? ((anchor && anchorsOf(anchor)) ?? [EVERYTHING]) : [];
    },
    query(scope) {
      const given = wanted.render(scope);
      const labelSets = isList(given) ? given : [given];
      return {
        keys: () => [...new Set([EVERYTHING, ...labelSets.flatMap(pairsOf)])],
        accepts(object) {
          const selector = selectorIn(object);
          scope.spend(labelSets.length * (1 + stepsFor(selector ?? [])));
          return selector !== undefined && labelSets.some((labels) => selects(selector, labels));
        },
      };
    },
  };
}

/** A number or boolean is filed under its string form, which it also equals. */
const valueKey = (value: Json): string => canonical(typeof value === 'object' ? value : String(value));

function byField(by: string, equals: Json, context: Context, reads: RecordedRead[]): Search {
  const keysIn = compileInner(by, context.at('by'), reads, (values) =>
    values.filter((value) => value !== undefined).map(valueKey),
  );
  const wanted = compileValue(equals, context.at('equals'));
  const keysOf = (object: KubeObject): string[] => keysIn(object) ?? [];
  return {
    definition: { by },
    keysOf,
    query(scope) {
      const key = valueKey(wanted.render(scope));
      return { keys: () => [key], accepts: (object) => keysOf(object).includes(key) };
    },
  };
}

export function compileSearch(spec: SearchSpec, context: Context, reads: RecordedRead[]): Search {
  if (spec.selector !== undefined)
    return bySelector(spec.selector, spec.labelsAt ?? 'object.metadata.labels', context, reads);
  if (spec.selecting !== undefined) return bySelecting(spec.selecting, context, reads);
  if (spec.by !== undefined) return byField(spec.by, spec.equals ?? null, context, reads);
  return {
    definition: 'all',
    keysOf: () => [EVERYTHING],
    query: () => ({ keys: () => [EVERYTHING], accepts: () => true }),
  };
}
