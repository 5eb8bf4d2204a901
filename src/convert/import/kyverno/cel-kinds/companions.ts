// The objects that a GeneratingPolicy makes. A `generate` rule needs their number and kinds before any trigger is seen.
import { shapeOf } from '../../../../k8s/builtins.js';
import { apiVersionOf, kindOf, type KindCatalog } from '../../../../k8s/kinds.js';
import type { FieldPath } from '../../../../util/errors.js';
import { isObject, type Json, type JsonObject } from '../../../../util/json.js';
import { CelTokens, type TokenSpan } from '../../admission-policy/cel-tokens.js';
import type { Translation } from '../../admission-policy/translation.js';
import { escapeTemplate, escapeTemplates } from '../../builders/templates.js';
import { Unconvertible } from '../../conversion.js';
import { constantValueOf } from './constants.js';

/** What a copy takes from its source, beside the metadata. */
const CONTENTS: Record<string, Record<string, string>> = {
  ConfigMap: { data: '{}', binaryData: '{}' },
  Secret: { type: "'Opaque'", data: '{}' },
  Role: { rules: '[]' },
  RoleBinding: { roleRef: '{}', subjects: '[]' },
};

export class Companions {
  constructor(
    private readonly translation: Translation,
    private readonly catalog: KindCatalog,
    private readonly path: FieldPath,
  ) {}

  /** As templates. */
  listedBy(cel: string): JsonObject[] {
    const list = this.resolved(cel);
    if (!isLiteral(list, '[')) throw this.refusal('list the objects one by one');
    return list.items(0).map((span) => {
      const item = this.resolved(list.text(span));
      const object = isLiteral(item, '{') ? this.template(item.source, 'field') : this.copyOf(item.source);
      const { kind, version } = kindOf(object);
      if (isObject(object) && kind && version && !(kind + version).includes('{{')) return object;
      throw this.refusal('give each its apiVersion and kind as plain strings');
    });
  }

  /** The value as YAML, with a template for each part that is computed. */
  template(cel: string, name: string): Json {
    const tokens = withoutDyn(cel);
    const constant = constantValueOf(tokens.source);
    if (constant !== undefined) return escapeTemplates(constant);
    if (/^\w+(\.\w+)+$/.test(tokens.source)) return `{{ ${tokens.source} }}`;
    const items = tokens.items(0);
    if (isLiteral(tokens, '[') && items.every(([first]) => tokens.at(first) !== '?'))
      return items.map((span) => this.template(tokens.text(span), name));
    const keyOf = ([first]: TokenSpan): string | undefined =>
      tokens.at(first + 1) === ':' ? tokens.string([first, first]) : undefined;
    if (!isLiteral(tokens, '{') || items.some((span) => keyOf(span) === undefined))
      return `{{ ${this.translation.declare(name, { cel: tokens.source })} }}`;
    return Object.fromEntries(
      items.map((span) => {
        const key = keyOf(span) ?? '';
        return [
          escapeTemplate(key),
          this.template(tokens.text([span[0] + 2, span[1]]), /^[a-z]\w*$/.test(key) ? key : name),
        ];
      }),
    );
  }

  /** Of an object that `resource.Get` gave. */
  private copyOf(cel: string): JsonObject {
    const name = /^variables\.\?(\w+)\.value\(\)$/.exec(cel)?.[1];
    const lookup = this.translation.variables.find((one) => one.name === name)?.lookup;
    const resource = this.catalog.named(lookup?.kind.split('.')[0] ?? '').find(({ preferred }) => preferred);
    if (!name || !resource)
      throw this.refusal(
        'write each as a map, or as resource.Get of a kind that is built in or whose CRD is given',
      );
    const shape = shapeOf(resource);
    const hasSpec = shape?.type !== 'object' || shape.fields.has('spec');
    const contents = CONTENTS[resource.kind] ?? (hasSpec ? { spec: '{}' } : undefined);
    if (!contents) throw this.refusal(`write the ${resource.kind} as a map`);
    const read = (field: string, otherwise: string): string =>
      `{{ variables.${name}.${field} ?? ${otherwise} }}`;
    return {
      apiVersion: apiVersionOf(resource),
      kind: resource.kind,
      metadata: {
        name: `{{ variables.${name}.metadata.name }}`,
        labels: read('metadata.labels', '{}'),
        annotations: read('metadata.annotations', '{}'),
      },
      ...Object.fromEntries(
        Object.entries(contents).map(([field, otherwise]) => [field, read(field, otherwise)]),
      ),
    };
  }

  /** The expression, or the definition of the variable that it only names. */
  private resolved(cel: string): CelTokens {
    const tokens = withoutDyn(cel);
    const defined = this.translation.variables.find(({ name }) => tokens.source === `variables.${name}`)?.cel;
    return defined === undefined ? tokens : this.resolved(defined);
  }

  private refusal(fix: string): Unconvertible {
    return new Unconvertible(`a generate rule makes one object of a fixed kind; ${fix}`, this.path);
  }
}

const isLiteral = (tokens: CelTokens, opener: string): boolean =>
  tokens.at(0) === opener && tokens.partner(0) === tokens.whole[1];

function withoutDyn(cel: string): CelTokens {
  const tokens = new CelTokens(cel);
  const [, last] = tokens.whole;
  return tokens.has(0, 'dyn', '(') && tokens.partner(1) === last
    ? withoutDyn(tokens.text([2, last - 1]))
    : new CelTokens(tokens.text(tokens.whole));
}
