// `validate.podSecurity`, as the rules of the library's two policies.
import { readFileSync } from 'node:fs';
import type { ConditionSpec } from '../../../expression/condition-schema.js';
import { parseDocuments } from '../../../files/documents.js';
import { policySchema, type RuleSpec } from '../../../policy/schema.js';
import { suggestion } from '../../../util/suggest.js';
import { macro, not, or, raw } from '../../cel-printer.js';
import { LIBRARY_DIRECTORY } from '../builders/policies.js';
import { fitsGlob } from './expressions/comparisons.js';
import type { Names } from './expressions/names.js';
import { certain, constantTerm } from './expressions/term.js';
import type { KyvernoValidation } from './schema.js';

type PodSecurity = NonNullable<KyvernoValidation['podSecurity']>;
type Exclusion = NonNullable<PodSecurity['exclude']>[number];

/** The library's rules for each of Kyverno's names. */
const CONTROLS = new Map([
  ['HostProcess', ['host-process']],
  ['Host Namespaces', ['host-namespaces']],
  ['Privileged Containers', ['privileged']],
  ['Capabilities', ['capabilities']],
  ['HostPath Volumes', ['host-paths']],
  ['Host Ports', ['host-ports']],
  ['AppArmor', ['apparmor']],
  ['SELinux', ['selinux']],
  ['/proc Mount Type', ['proc-mount']],
  ['Seccomp', ['seccomp']],
  ['Sysctls', ['sysctls']],
  ['Volume Types', ['volume-types']],
  ['Privilege Escalation', ['privilege-escalation']],
  ['Running as Non-root', ['non-root']],
  ['Running as Non-root user', ['non-root-user']],
]);
/** The standards last changed in this version. */
const CURRENT_MINOR = 34;

function rulesOf(level: string): RuleSpec[] {
  const file = `pod-security-${level}.yaml`;
  const [document] = parseDocuments(readFileSync(new URL(file, LIBRARY_DIRECTORY)), file);
  return policySchema.parse(document?.value).spec.rules;
}

const CONTAINERS = /\bcontainers(?=\[\*\]|\.map)/g;
const readsContainers = (part: unknown): boolean => JSON.stringify(part).search(CONTAINERS) >= 0;

/** Without `images` an exclusion waives the pod's own fields, and with them those of the containers that run one. */
function waived(rule: RuleSpec, exclusions: readonly Exclusion[]): RuleSpec | undefined {
  const globs = exclusions.flatMap(({ images = [] }) => images);
  const waivesPod = exclusions.some(({ images }) => !images?.length);
  const isOfContainers = (condition: ConditionSpec): boolean =>
    readsContainers([condition, rule.forEach, rule.variables]);
  const require = rule.require?.filter((one) =>
    isOfContainers(one) ? !globs.includes('*') || rule.variables !== undefined : !waivesPod,
  );
  if (!require?.length) return undefined;
  const kept = { ...rule, require };
  const text = JSON.stringify(kept).replace(waivesPod ? /\[object\.spec[^\]]*\] \+\\n/ : /^$/, '');
  if (globs.length === 0 || !readsContainers(kept)) return JSON.parse(text) as RuleSpec;
  const isWaived = or(
    ...globs.map((glob) => fitsGlob(certain(raw('container.image'), 'string'), constantTerm(glob))),
  );
  const judged = { name: 'judged', cel: macro(raw('containers'), 'filter', 'container', not(isWaived)).text };
  const {
    name,
    variables = [],
    ...rest
  } = JSON.parse(text.replace(CONTAINERS, 'variables.judged')) as RuleSpec;
  return { name, variables: [judged, ...variables], ...rest };
}

/** One rule for each control, so that a GateException can lift one. */
export function podSecurityRules(
  { level, version = 'latest', exclude = [] }: PodSecurity,
  names: Names,
): RuleSpec[] {
  exclude.forEach(({ controlName, restrictedField }, at) => {
    const here = names.at('exclude', at);
    if (!CONTROLS.has(controlName))
      throw here.refusal(
        `there is no control "${controlName}"${suggestion(controlName, [...CONTROLS.keys()])}`,
      );
    if (restrictedField)
      throw here
        .at('restrictedField')
        .refusal(
          "single values are not waived; import without this entry, and add them to the control's rule",
        );
  });
  const minor = version === 'latest' ? CURRENT_MINOR : Number(/^v1\.(\d+)$/.exec(version)?.[1]);
  if (Number.isNaN(minor)) throw names.at('version').refusal('it must be latest, or a version such as v1.30');
  if (minor < CURRENT_MINOR)
    names.parts.notes.push(
      `the Pod Security Standards are those of 1.${CURRENT_MINOR} without the control on probes, and not exactly those of ${version}`,
    );
  return (level === 'privileged' ? [] : rulesOf(level))
    .filter(({ name }) => name !== 'probe-hosts' || minor >= CURRENT_MINOR)
    .flatMap(
      (rule) =>
        waived(
          rule,
          exclude.filter(({ controlName }) => CONTROLS.get(controlName)?.includes(rule.name)),
        ) ?? [],
    );
}
