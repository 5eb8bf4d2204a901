/** Kubernetes passes none of the cases that are refused here. */
export const MOST_REFUSED = 64;

const named = (section: string, ...names: string[]) => names.map((name) => `${section}/${name}`);

/** Cases in which Kubernetes 1.34 departs from the specification, and we have its result. `--api-server` checks that. */
export const KUBERNETES_DIFFERS = new Set([
  // Of a key that is written twice, the last counts.
  'fields/qualified_identifier_resolution/map_value_repeat_key',
  // A policy has no container to look names up in.
  ...named('namespace/namespace', 'self_eval_container_lookup', 'self_eval_container_lookup_unchecked'),
  'namespace/namespace_shadowing/basic',
  // In an optional chain, a field of a scalar is absent.
  ...named('optionals/optionals', 'map_null_entry_no_such_key', 'map_present_key_invalid_field'),
  // It has the first version of format().
  ...named(
    'string_ext/format',
    'scientific notation formatting clause',
    'scientific notation formatting clause in a string variable',
    'default precision for scientific notation',
    'NaN support for scientific notation',
    'positive infinity support for scientific notation',
    'negative infinity support for scientific notation',
    'positive infinity support for fixed-point',
    'negative infinity support for fixed-point',
    'list support for string',
    'map support for string',
    'map support (all key types)',
    'dyntype support for scientific notation',
    'dyntype NaN/infinity support',
    'dyntype support for lists',
    'dyntype support for maps',
  ),
  // A search from beyond the end finds nothing.
  ...named('string_ext/value_errors', 'indexof_out_of_range', 'lastindexof_out_of_range'),
  // It gives the whole duration in milliseconds.
  'timestamps/duration_converters/get_milliseconds',
]);
