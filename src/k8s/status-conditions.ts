import { listAt, own, type Value } from '../util/json.js';

export const isConditionTrue = (status: Value, type: string): boolean =>
  listAt(status, 'conditions').some((one) => own(one, 'type') === type && own(one, 'status') === 'True');
