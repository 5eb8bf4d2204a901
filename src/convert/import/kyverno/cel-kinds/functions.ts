// Kyverno's functions that need nothing from the cluster.
import { rewriteCel, type CelEdit, type CelTokens } from '../../admission-policy/cel-tokens.js';

/** Tallygate's `image()` gives a map, names Docker Hub `docker.io`, and keeps a tag beside a digest. */
const IMAGE_METHODS = new Map<string, (image: string) => string>([
  [
    'registry',
    (image) => `cel.bind(host, ${image}.registry, host == 'docker.io' ? 'index.docker.io' : host)`,
  ],
  ['repository', (image) => `${image}.repository`],
  ['tag', (image) => `cel.bind(parts, ${image}, has(parts.digest) ? '' : parts.tag)`],
  ['digest', (image) => `${image}.?digest.orValue('')`],
  ['identifier', (image) => `cel.bind(parts, ${image}, has(parts.digest) ? parts.digest : parts.tag)`],
  ['containsDigest', (image) => `${image}.?digest.hasValue()`],
]);

const IMAGE = String.raw`^([\w.-]+(:\d+)?/)?[a-z0-9_.-][a-z0-9_./-]+(:[\w.-]{1,128})?(@sha256:[a-f0-9]{64})?$`;

const FUNCTIONS = new Map<string, (argument: string) => string>([
  ['parseImageReference', (text) => `image(${text})`],
  ['isImage', (text) => `(${text}).matches(r'${IMAGE}')`],
  [
    'parseServiceAccount',
    (user) =>
      `cel.bind(parts, (${user}).split(':', 4), size(parts) == 4 && parts[0] == 'system' && parts[1] == 'serviceaccount'` +
      " ? {'Namespace': parts[2], 'Name': parts[3]} : {'Namespace': '', 'Name': ''})",
  ],
]);

/** Whether what ends here is compared with a text that is not Docker Hub's under either name. */
function isComparedWithOtherHost(tokens: CelTokens, last: number): boolean {
  const other = ['==', '!='].includes(tokens.at(last + 1)) ? tokens.string([last + 2, last + 2]) : undefined;
  return other !== undefined && !other.endsWith('docker.io') && !['+', '.'].includes(tokens.at(last + 3));
}

function rewriteCall(tokens: CelTokens, at: number): CelEdit | undefined {
  if (tokens.isRoot(at, 'time') && tokens.has(at + 1, '.', 'now', '(', ')'))
    return { span: [at, at + 4], text: 'now' };
  if (tokens.at(at + 1) !== '(') return undefined;
  const name = tokens.at(at);
  const close = tokens.partner(at + 1);
  if (!tokens.isField(at)) {
    const text = FUNCTIONS.get(name)?.(tokens.text([at + 2, close - 1]));
    return text === undefined ? undefined : { span: [at, close], text };
  }
  const method = at > 1 && close === at + 2 ? IMAGE_METHODS.get(name) : undefined;
  if (!method) return undefined;
  if (name === 'registry' && isComparedWithOtherHost(tokens, close)) return { span: [at, close], text: name };
  const image = tokens.chainTo(at - 2);
  return { span: [image[0], close], text: method(tokens.text(image)) };
}

export const withOwnFunctions = (source: string): string => rewriteCel(source, rewriteCall);
