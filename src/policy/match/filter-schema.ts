import { z } from 'zod';
import { conditionsSchema, selectorSchema } from '../../expression/condition-schema.js';

export const globsSchema = z.array(z.string().min(1));

/** The parts of `match` that look at the object alone, and so can also say what an index counts. */
export const objectFilterSchema = z
  .strictObject({
    kinds: z.array(z.string()).min(1).describe('Pod, Deployment.apps, Kind.v1.group to pin a version, or *.'),
    namespaces: globsSchema.describe(
      'Globs; the namespace must fit one. A Namespace is matched by its own name.',
    ),
    excludeNamespaces: globsSchema.describe('Globs; the namespace must fit none.'),
    names: globsSchema.describe('Globs; the name, or else generateName, must fit one.'),
    namespaceSelector: selectorSchema.describe("Selects by the namespace's labels."),
    objectSelector: selectorSchema.describe("Selects by the object's labels."),
    scope: z.enum(['*', 'Cluster', 'Namespaced']).describe('Only cluster-scoped or only namespaced objects.'),
    where: conditionsSchema.describe('Conditions on the object and its namespace.'),
  })
  .partial();

export const alternativesOf = <Alternative extends z.ZodType>(alternative: Alternative) =>
  z
    .array(alternative)
    .min(1)
    .optional()
    .describe('Alternatives, of which one must hold beside the other fields.');

export const filterSchema = objectFilterSchema.extend({ any: alternativesOf(objectFilterSchema) });
export type FilterSpec = z.infer<typeof filterSchema>;

/** The kinds that a filter names itself, or else in every alternative. */
export const kindsNamedBy = ({ kinds, any }: FilterSpec): readonly string[] | undefined =>
  kinds ??
  (any?.every((alternative) => alternative.kinds)
    ? any.flatMap((alternative) => alternative.kinds ?? [])
    : undefined);

/** Every name that must be bound for the filter to compile. */
export const kindNamesIn = (spec: FilterSpec = {}): string[] =>
  [spec, ...(spec.any ?? [])].flatMap(({ kinds = [] }) => (kinds.includes('*') ? [] : kinds));
