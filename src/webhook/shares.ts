export interface ShareLimits {
  /** First come, first served up to this much in all. */
  readonly open: number;
  /** Past that, a tenant gets more only while it has no more than this. */
  readonly reserved: number;
  readonly most: number;
}

/** A limit that one tenant may reach when it is alone, but can't use up for the others. */
export class Shares {
  private total = 0;
  private readonly held = new Map<string, number>();

  constructor(private readonly limits: ShareLimits) {}

  take(tenant: string, amount: number): boolean {
    const { open, reserved, most } = this.limits;
    const held = (this.held.get(tenant) ?? 0) + amount;
    if (this.total + amount > (held > reserved ? open : most)) return false;
    this.total += amount;
    this.held.set(tenant, held);
    return true;
  }

  giveBack(tenant: string, amount: number): void {
    const held = (this.held.get(tenant) ?? 0) - amount;
    this.total -= amount;
    if (held > 0) this.held.set(tenant, held);
    else this.held.delete(tenant);
  }
}
