import type { ByteMeter } from './cluster-view.js';

/** Bytes by namespace; cluster-scoped objects are under `''`. What is charged here is charged to `parent` too. */
export class Usage implements ByteMeter {
  total = 0;
  readonly byNamespace = new Map<string, number>();

  constructor(private readonly parent?: ByteMeter) {}

  of(namespace: string): number {
    return this.byNamespace.get(namespace) ?? 0;
  }

  charge(namespace: string, bytes: number): void {
    const sum = this.of(namespace) + bytes;
    if (sum === 0) this.byNamespace.delete(namespace);
    else this.byNamespace.set(namespace, sum);
    this.total += bytes;
    this.parent?.charge(namespace, bytes);
  }

  releaseAll(): void {
    for (const [namespace, bytes] of this.byNamespace) this.charge(namespace, -bytes);
  }
}
