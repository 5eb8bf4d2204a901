// `resource.Get`, `resource.List` and `globalContext.Get`, as lookups.
import { z } from 'zod';
import { kindOf } from '../../../../k8s/kinds.js';
import { nameOf } from '../../../../k8s/kube-object.js';
import type { LookupSpec } from '../../../../policy/lookup.js';
import type { FieldPath } from '../../../../util/errors.js';
import { dig, type JsonObject } from '../../../../util/json.js';
import { stringLiteral } from '../../../cel-printer.js';
import { CelTokens, rewriteCel, type CelEdit, type TokenSpan } from '../../admission-policy/cel-tokens.js';
import { isKindKnown, nameInPolicy, resourceNamed } from '../../admission-policy/resource-kinds.js';
import type { Translation } from '../../admission-policy/translation.js';
import { escapeTemplate } from '../../builders/templates.js';
import { Unconvertible } from '../../conversion.js';
import { kindsInInput } from '../../input-kinds.js';

export interface CallSite {
  readonly translation: Translation;
  readonly path: FieldPath;
  readonly input: readonly JsonObject[];
  /** That of a namespaced policy, whose calls name none. */
  readonly namespace: string;
}

interface Argument {
  readonly cel: string;
  readonly constant?: string;
  /** Whether it reads no loop's variable, and so can be a lookup's. */
  readonly standsAlone: boolean;
}

const OWN_NAMESPACE = ['object.metadata.namespace', 'request.namespace', 'namespaceObject.metadata.name'];

const entrySchema = z.object({
  group: z.string().default(''),
  version: z.string(),
  resource: z.string(),
  namespace: z.string().default(''),
});

const fixed = (text: string): Argument => ({
  cel: stringLiteral(text).text,
  constant: text,
  standsAlone: true,
});

function argumentAt(tokens: CelTokens, span: TokenSpan, { translation }: CallSite): Argument {
  const cel = tokens.text(span);
  const defined = new CelTokens(
    translation.variables.find(({ name }) => cel === `variables.${name}`)?.cel ?? '',
  );
  return {
    cel,
    constant: tokens.string(span) ?? defined.string(defined.whole),
    standsAlone: tokens.standsAlone(span),
  };
}

function templateOf({ cel, constant }: Argument, name: string, { translation }: CallSite): string {
  if (constant !== undefined) return escapeTemplate(constant);
  if (OWN_NAMESPACE.includes(cel)) return '{{ namespace }}';
  const text = translation.redirected(cel);
  return `{{ ${/^\w+(\.\w+)+$/.test(text) ? text : translation.declare(name, { cel: text })} }}`;
}

/** The objects that one call is about. */
class Source {
  private readonly kind: string;
  private readonly plural: string;
  private readonly singular: string;
  private readonly namespace: Argument | undefined;

  constructor(
    [apiVersion, plural, namespace]: readonly (Argument | undefined)[],
    private readonly site: CallSite,
  ) {
    if (apiVersion?.constant === undefined || plural?.constant === undefined)
      throw new Unconvertible(
        'a lookup needs a fixed kind; write the apiVersion and the resource as plain strings',
        site.path,
      );
    const catalog = kindsInInput(site.input);
    const { group, version } = kindOf({ apiVersion: apiVersion.constant });
    const resource = resourceNamed(group, plural.constant, catalog);
    if (!resource)
      throw new Unconvertible(`${apiVersion.constant} has no resource ${plural.constant}`, site.path);
    if (!isKindKnown(resource))
      site.translation.notes.push(
        `offline, ${resource.plural} are found only if their CustomResourceDefinition is in the inventory`,
      );
    this.kind = nameInPolicy(resource, [version], catalog);
    this.plural = resource.plural.replace(/\W/g, '_');
    this.singular = isKindKnown(resource)
      ? resource.kind.replace(/^./, (first) => first.toLowerCase())
      : 'found';
    this.namespace = resource.namespaced === false || namespace?.constant === '' ? undefined : namespace;
  }

  /** It is an error if there is none. */
  one(name: Argument): string {
    if (!name.standsAlone || this.namespace?.standsAlone === false)
      return `${this.all()}.filter(found_, found_.metadata.name == (${name.cel}))[0]`;
    const lookup = {
      ...this.place(this.namespace),
      name: templateOf(name, `${this.singular}Name`, this.site),
    };
    return `${this.site.translation.declare(this.singular, { lookup }).replace('.', '.?')}.value()`;
  }

  all(labels?: Argument): string {
    const { namespace, site } = this;
    // A computed namespace may be empty, which means all of them.
    const isNarrow = namespace && (namespace.constant !== undefined || OWN_NAMESPACE.includes(namespace.cel));
    const lookup = {
      ...this.place(isNarrow ? namespace : undefined),
      ...(labels?.standsAlone && {
        selector: { matchLabels: templateOf(labels, `${this.singular}Labels`, site) },
      }),
    };
    const tests = [
      namespace && !isNarrow && `(${namespace.cel}) in ['', found_.metadata.?namespace.orValue('')]`,
      labels?.standsAlone === false &&
        `(${labels.cel}).all(key_, value_, found_.metadata.?labels[?key_] == optional.of(value_))`,
    ].filter((test) => typeof test === 'string');
    const list = site.translation.declare(this.plural, { lookup });
    return tests.length > 0 ? `${list}.filter(found_, ${tests.join(' && ')})` : list;
  }

  private place(namespace: Argument | undefined): LookupSpec {
    return {
      kind: this.kind,
      ...(namespace && { namespace: templateOf(namespace, `${this.singular}Namespace`, this.site) }),
      ...(namespace?.constant && { inNamespaces: [namespace.constant] }),
    };
  }
}

function globalEntry([name, projection]: readonly Argument[], site: CallSite): string {
  const refuse = (why: string): Unconvertible => new Unconvertible(`globalContext.Get: ${why}`, site.path);
  if (name?.constant === undefined) throw refuse('write the name of the entry as a plain string');
  if (projection && projection.constant !== '')
    throw refuse('a projection is not converted; get the whole entry, and select from it in CEL');
  const entry = site.input.find(
    (one) => kindOf(one).kind === 'GlobalContextEntry' && nameOf(one) === name.constant,
  );
  if (!entry) throw refuse(`add the GlobalContextEntry ${name.constant} to the input`);
  const { data } = entrySchema.safeParse(dig(entry, 'spec', 'kubernetesResource'));
  if (!data) throw refuse(`${name.constant} has no kubernetesResource, and only that can be a lookup`);
  const apiVersion = [data.group, data.version].filter(Boolean).join('/');
  return new Source([apiVersion, data.resource, data.namespace].map(fixed), site).all();
}

function rewriteCall(tokens: CelTokens, at: number, site: CallSite): CelEdit | undefined {
  if (tokens.at(at + 1) !== '.' || tokens.at(at + 3) !== '(' || !tokens.isRoot(at, tokens.at(at)))
    return undefined;
  const call = `${tokens.at(at)}.${tokens.at(at + 2)}`.toLowerCase();
  if (!['resource.get', 'resource.list', 'globalcontext.get'].includes(call)) return undefined;
  const close = tokens.partner(at + 3);
  const given = tokens.items(at + 3).map((span) => argumentAt(tokens, span, site));
  if (call === 'globalcontext.get') return { span: [at, close], text: globalEntry(given, site) };

  const all = site.namespace ? given.toSpliced(2, 0, fixed(site.namespace)) : given;
  const [, , namespace, last, extra] = all;
  if (!namespace || extra || (call === 'resource.get' && !last))
    throw new Unconvertible(`${tokens.text([at, at + 2])} has the wrong number of arguments`, site.path);
  const source = new Source(all, site);
  if (call === 'resource.get' && last) return { span: [at, close], text: source.one(last) };
  return tokens.has(close + 1, '.', 'items')
    ? { span: [at, close + 2], text: source.all(last) }
    : { span: [at, close], text: `{'items': ${source.all(last)}}` };
}

export const withLookups = (source: string, site: CallSite): string =>
  rewriteCel(source, (tokens, at) => rewriteCall(tokens, at, site));
