import { disruptionBudget } from './bundled.js';

/** A valid budget of about 1 MB, whose selector has `values` labels that no other budget has. */
export function budgetWithLongSelector(namespace: string, name: string, values = 100_000) {
  const expression = {
    key: 'app',
    operator: 'In',
    values: Array.from({ length: values }, (_, at) => `${name}-${at.toString(36)}`),
  };
  return disruptionBudget(namespace, name, '', {
    minAvailable: 1,
    selector: { matchExpressions: [expression] },
  });
}
