import { getHeapStatistics } from 'node:v8';

const HEAP_BYTES = getHeapStatistics().heap_size_limit;

/** For what policies read of the cluster. The rest is for the code, the policies, requests, an audit and garbage. */
export const INVENTORY_BYTES = 0.45 * HEAP_BYTES;

/** An audit keeps an inventory of its own, in what the webhook's and the compiled policies leave of this. */
export const INVENTORIES_BYTES = 0.65 * HEAP_BYTES;
