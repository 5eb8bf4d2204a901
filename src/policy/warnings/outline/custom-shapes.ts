import { isObject, listAt, objectAt, own, textAt, type Value } from '../../../util/json.js';
import { objectMetaShape, shapeFor, type Shape } from '../../../k8s/builtins.js';

/** Fields are linked on first use: a CRD that embeds pod specs has thousands, and a rule reads a few. */
function objectOf(schema: Value, isResource: boolean): Shape {
  const written = (): [string, Shape][] =>
    Object.entries(objectAt(schema, 'properties')).map(([name, field]) => [name, shapeOfSchema(field)]);
  // The API server keeps these whatever the schema says.
  const implied: [string, Shape][] = [
    ['apiVersion', shapeFor('string')],
    ['kind', shapeFor('string')],
    ['metadata', objectMetaShape],
  ];
  let fields: Map<string, Shape> | undefined;
  return {
    type: 'object',
    name: '',
    isOpen:
      own(schema, 'x-kubernetes-preserve-unknown-fields') === true ||
      own(schema, 'additionalProperties') === true,
    get fields() {
      return (fields ??= new Map([...written(), ...(isResource ? implied : [])]));
    },
  };
}

function shapeOfSchema(schema: Value): Shape {
  if (own(schema, 'x-kubernetes-int-or-string') === true) return shapeFor('int-or-string');
  const type = textAt(schema, 'type');
  const values = own(schema, 'additionalProperties');
  switch (type) {
    case 'object':
      return isObject(values)
        ? { type: 'map', values: shapeOfSchema(values) }
        : objectOf(schema, own(schema, 'x-kubernetes-embedded-resource') === true);
    case 'array':
      return { type: 'list', items: shapeOfSchema(own(schema, 'items')), mergeKeys: [] };
    case 'string': {
      const allowed = listAt(schema, 'enum').filter((value) => typeof value === 'string');
      if (allowed.length > 0) return { type: 'scalar', scalar: 'string', allowed };
      return shapeFor(textAt(schema, 'format') === 'date-time' ? 'date-time' : 'string');
    }
    case 'integer':
    case 'number':
    case 'boolean':
      return shapeFor(type);
    default:
      return shapeFor('any');
  }
}

/** The shape that a CRD's `openAPIV3Schema` gives its kind. */
export const customShape = (schema: Value): Shape | undefined =>
  isObject(schema) ? objectOf(schema, true) : undefined;
