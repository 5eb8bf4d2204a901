import type { Demand, Source } from '../expression/cluster-view.js';
import { NODE, sameKind } from '../model/kinds.js';
import { Generator, type GeneratorParts } from './generator.js';
import type { Installation } from './installation.js';
import { NodeLabeller } from './steering.js';

/** The controllers that write to users' objects. They exist only on the elected replica, and start afresh each term. */
export class Leadership {
  private term?: { generator: Generator; labeller: NodeLabeller };

  constructor(
    private readonly installation: Installation,
    private readonly parts: GeneratorParts,
  ) {}

  get isHeld(): boolean {
    return this.term !== undefined;
  }

  set(isElected: boolean): void {
    if (isElected === this.isHeld) return;
    this.term?.generator.stop();
    this.term?.labeller.stop();
    const { installation, parts } = this;
    this.term = isElected
      ? {
          generator: new Generator(installation, parts),
          labeller: new NodeLabeller(installation, parts.loader, parts.inventory),
        }
      : undefined;
    installation.logger.info({}, isElected ? 'elected' : 'no longer elected');
    parts.loader.reload();
  }

  demands(): Demand[] {
    return this.term?.generator.demands() ?? [];
  }

  policiesChanged(): void {
    this.term?.generator.reconsider();
    this.term?.labeller.reconsider();
  }

  sourceChanged(source: Source): void {
    this.term?.generator.sourceChanged(source);
    if (sameKind(source.kind, NODE)) this.term?.labeller.reconsider();
  }
}
