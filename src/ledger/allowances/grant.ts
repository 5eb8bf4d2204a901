import { formatQuantity, parseQuantity, type Quantity } from '../../k8s/quantity.js';
import { digest } from '../hold.js';

/** Some of one group's room, which one replica may admit from without a write. */
export interface Allowance {
  readonly amount: Quantity;
  /** The maximum that it was granted under. No write may take the group, with its allowances, past this. */
  readonly max: Quantity;
}

/** All the allowances of one replica. Each of its writes replaces them with a new grant. */
export interface Grant {
  readonly owner: string;
  readonly id: string;
  /** The kinds whose watches show what is admitted from it. */
  readonly kinds: readonly string[];
  /** By `groupKey`. */
  readonly allowances: ReadonlyMap<string, Allowance>;
}

/** How long an owner uses a grant, from the start of the write that made it. Peers of every release rely on this. */
export const GRANT_LIFETIME_MS = 5000;

/** Names a group in the ledger. */
export const groupKey = (counter: string, group: string): string => `${counter},${digest(group)}`;

/** No part needs escaping: each is a digest, a number, or the name of a kind. */
export function formatGrant({ owner, id, kinds, allowances }: Grant): string {
  const packed = Array.from(
    allowances,
    ([key, { amount, max }]) => `${key},${formatQuantity(amount)},${formatQuantity(max)}`,
  );
  return [owner, id, kinds.join(), ...packed].join(' ');
}

export function parseGrant(text: string): Grant {
  const [owner = '', id = '', kinds = '', ...packed] = text.split(' ');
  const allowances = packed.map((one): [string, Allowance] => {
    const [counter = '', slot = '', amount, max] = one.split(',');
    return [`${counter},${slot}`, { amount: parseQuantity(amount) ?? 0n, max: parseQuantity(max) ?? 0n }];
  });
  return { owner, id, kinds: kinds.split(','), allowances: new Map(allowances) };
}
