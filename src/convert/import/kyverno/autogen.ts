// The rules that Kyverno derives for pod controllers. It does so by replacing text, and so does this.
import { WORKLOADS } from '../../../k8s/workloads.js';
import { isObject, type Json } from '../../../util/json.js';
import { alternativesIn } from './match/match.js';
import { kindPattern } from './match/kinds.js';
import { anchoredKey } from './patterns/anchors.js';
import type { Block, Blocks, KyvernoRule } from './schema.js';

export const AUTOGEN_ANNOTATION = 'pod-policies.kyverno.io/autogen-controllers';
const ALL_CONTROLLERS = WORKLOADS.map(({ kind }) => kind);

const isPod = (kind: string): boolean =>
  kindPattern(kind).kind === 'Pod' && kindPattern(kind).subresource === '';
const blocksIn = (blocks: Blocks | undefined): Block[] => alternativesIn(blocks).flat();
const kindsIn = (blocks: Blocks | undefined): string[] =>
  blocksIn(blocks).flatMap(({ resources }) => resources?.kinds ?? []);

function preventsDeriving({ generate, mutate, match, exclude }: KyvernoRule): boolean {
  const isNarrow = ({
    resources: { name, names = [], selector, annotations, kinds = [] } = {},
  }: Block): boolean =>
    Boolean(name) ||
    names.length > 0 ||
    (selector ?? annotations) !== undefined ||
    (kinds.length > 1 && kinds.some(isPod));
  const hasJsonPatch = [mutate, ...(mutate?.foreach ?? [])].some((one) => one?.patchesJson6902 !== undefined);
  return generate !== undefined || hasJsonPatch || [...blocksIn(match), ...blocksIn(exclude)].some(isNarrow);
}

/** The kinds that a policy's rules on pods are derived for. */
export function derivedKinds(rules: readonly KyvernoRule[], annotation = 'all'): string[] {
  if (rules.some(preventsDeriving)) return [];
  const listed = annotation.split(',').map((kind) => kind.trim());
  return annotation === 'all' ? ALL_CONTROLLERS : ALL_CONTROLLERS.filter((kind) => listed.includes(kind));
}

export const isDerivedFrom = ({ match, exclude }: KyvernoRule): boolean =>
  kindsIn(match).some(isPod) && (kindsIn(exclude).length === 0 || kindsIn(exclude).some(isPod));

/** Whether `podTemplates: AsWritten` says the same: the rule reads only what Kyverno would move under the template. */
export function fitsTemplates(rule: KyvernoRule, controllers: readonly string[]): boolean {
  const { validate, match } = rule;
  if (!validate || controllers.length < ALL_CONTROLLERS.length || !kindsIn(match).every(isPod)) return false;
  const text = JSON.stringify(rule, (key, value: unknown) =>
    key === 'message' && !validate.cel ? undefined : value,
  );
  const code =
    validate.cel &&
    JSON.stringify([validate.cel, rule.celPreconditions], (key, value: unknown) =>
      key === 'message' || key === 'name' ? undefined : value,
    );
  const readsController = code ? /(?<![\w.?])(object|oldObject)\b(?!\.(spec|metadata)\b)/.test(code) : false;
  const keys = [validate.pattern, ...(validate.anyPattern ?? [])].filter(isObject).flatMap(Object.keys);
  return (
    !readsController &&
    !/request\.(name\b|(object|oldObject)\b(?!\.(spec|metadata)\b))/.test(text) &&
    keys.every((key) => ['spec', 'metadata'].includes(anchoredKey(key).name))
  );
}

function withKinds(blocks: Blocks, controllers: readonly string[], keepsOthers: boolean): Blocks {
  const replaced = <One extends Block>(block: One): One =>
    block.resources?.kinds?.some(isPod)
      ? { ...block, resources: { ...block.resources, kinds: [...controllers] } }
      : block;
  const any = blocks.any?.filter((block) => keepsOthers || block.resources?.kinds?.some(isPod));
  return { ...replaced(blocks), any: any?.map(replaced), all: blocks.all?.map(replaced) };
}

function derivedRule(
  rule: KyvernoRule,
  prefix: string,
  controllers: readonly string[],
  templateAt: readonly string[],
): KyvernoRule {
  const nested = <Value extends Json | undefined>(value: Value): Value =>
    value && (templateAt.reduceRight<Json>((inner, key) => ({ [key]: inner }), value) as Value);
  const reads = rule.validate?.cel
    ? /\b(object|oldObject)\.(spec|metadata)/g
    : /\b(request\.(?:object|oldObject))\.(spec|metadata)/g;
  const { validate, mutate, ...rest } = JSON.parse(
    JSON.stringify(rule).replace(reads, `$1.${templateAt.join('.')}.$2`),
  ) as KyvernoRule;
  const foreach = mutate?.foreach?.map(({ list, context, preconditions, patchStrategicMerge = {} }) => ({
    list,
    context,
    preconditions,
    patchStrategicMerge: nested(patchStrategicMerge),
  }));
  return {
    ...rest,
    name: `${prefix}${rule.name}`,
    match: withKinds(rule.match, controllers, false),
    exclude: rule.exclude && withKinds(rule.exclude, controllers, true),
    validate: validate && {
      ...validate,
      pattern: nested(validate.pattern),
      anyPattern: validate.anyPattern?.map(nested),
    },
    mutate: mutate && { patchStrategicMerge: nested(mutate.patchStrategicMerge), foreach },
  };
}

export function derivedRules(rule: KyvernoRule, controllers: readonly string[]): KyvernoRule[] {
  return ['autogen-', 'autogen-cronjob-'].flatMap((prefix) => {
    const workloads = WORKLOADS.filter(
      ({ kind }) => controllers.includes(kind) && (kind === 'CronJob') === prefix.includes('cronjob'),
    );
    const [first] = workloads;
    return first
      ? [
          derivedRule(
            rule,
            prefix,
            workloads.map(({ kind }) => kind),
            first.templateAt,
          ),
        ]
      : [];
  });
}
