type Labels<Name extends string> = Record<Name, string>;

/**
 * Bounds the series of metrics whose label values come and go with policies and CRDs. The one that has been quiet
 * for longest makes room; if it comes back, Prometheus takes that for a counter's reset.
 */
export class RecentSeries<Name extends string> {
  /** In the order of their last use. */
  private readonly series = new Map<string, Labels<Name>>();

  constructor(
    private readonly most: number,
    private readonly remove: (labels: Labels<Name>) => void,
  ) {}

  use(labels: Labels<Name>): Labels<Name> {
    const key = Object.values(labels).join(' ');
    if (!this.series.delete(key) && this.series.size >= this.most) this.removeQuietest();
    this.series.set(key, labels);
    return labels;
  }

  private removeQuietest(): void {
    const [quietest] = this.series;
    if (!quietest) return;
    this.series.delete(quietest[0]);
    this.remove(quietest[1]);
  }
}
