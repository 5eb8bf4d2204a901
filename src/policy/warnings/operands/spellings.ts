import { NAMESPACE, sameKind } from '../../../k8s/kinds.js';
import { parseImage } from '../../../k8s/pods/image.js';
import { textAt, type Json } from '../../../util/json.js';
import { misspelt } from '../../../util/suggest.js';
import { quote } from '../../../util/text.js';
import type { Comparison } from '../outline/comparison.js';
import { labelKeyOf, type Field } from '../outline/fields.js';
import { whyNoLabelValue } from '../outline/labels.js';
import { isEquality } from './types.js';

// Fields that are any text to the schema, and still have one right spelling.

const CAPABILITIES = (
  'ALL AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN DAC_OVERRIDE DAC_READ_SEARCH ' +
  'FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN ' +
  'NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT ' +
  'SYS_MODULE SYS_NICE SYS_PACCT SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM'
).split(' ');

/** The kubelet's. Add-ons report others. */
const NODE_CONDITIONS = ['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

export function whyNoNodeCondition(type: string): string | undefined {
  if (type === 'NotReady')
    return 'a node that is not ready has the condition Ready, with the status "False" or "Unknown"; test that';
  const likely = misspelt(type, NODE_CONDITIONS);
  return likely && `Kubernetes has no node condition ${quote(type)}; did you mean "${likely}"?`;
}

function aboutCapability(value: string, { operands }: Comparison): string | undefined {
  const bare = value.replace(/^CAP_/i, '');
  const usual = CAPABILITIES.includes(bare) ? bare : misspelt(bare, CAPABILITIES);
  // Beside the usual spelling, another one is meant.
  if (!usual || operands.some((other) => other.value === usual)) return undefined;
  return `Kubernetes spells this capability "${usual}", which is not ${quote(value)}; write that, or list both`;
}

const IMAGES_WITH = new Map([
  ['reference', (text: string) => text],
  ['registry', (text: string) => `${text.replace(/^\w+:\/\//, '').replace(/\/.*/, '')}/name`],
  ['tag', (text: string) => `name:${text.replace(/.*:/, '')}`],
]);

function aboutImagePart(part: string, value: string): string | undefined {
  const image = IMAGES_WITH.get(part)?.(value);
  const parsed = image && textAt(parseImage(image), part);
  if (!parsed || parsed === value) return undefined;
  return `an image's ${part} is never ${quote(value)}; write ${quote(parsed)}${part === 'registry' && /\w\/\w/.test(value) ? ', and test repository for the rest' : ''}`;
}

export const isNamespaceName = ({ kind, steps, of }: Field): boolean =>
  of === 'request'
    ? steps.length === 1 && steps[0] === 'namespace'
    : steps.length === 2 &&
      steps[0] === 'metadata' &&
      steps[1] === (kind && sameKind(kind, NAMESPACE) ? 'name' : 'namespace');

export const isNodeConditionType = ({ declaredAs }: Field): boolean =>
  declaredAs === 'core.v1.NodeCondition.type';

export function aboutSpelling(field: Field, value: Json, comparison: Comparison): string | undefined {
  if (typeof value !== 'string' || value === '' || !isEquality(comparison)) return undefined;
  const { declaredAs = '', of, steps, kind } = field;
  if (declaredAs.startsWith('core.v1.Capabilities.')) return aboutCapability(value, comparison);
  if (isNodeConditionType(field)) return whyNoNodeCondition(value);
  if (of === 'images') return aboutImagePart(String(steps[0]), value);
  if (labelKeyOf(field) !== undefined) return whyNoLabelValue(value);
  if (isNamespaceName(field) && /[^a-z\d-]/.test(value))
    return `no namespace is named ${quote(value)}; write lower-case letters, digits and -, and each name by itself`;
  const likely = kind && steps.length === 1 && steps[0] === 'kind' ? misspelt(value, [kind.kind]) : undefined;
  return likely && `kind is never ${quote(value)}; did you mean "${likely}"?`;
}
