import { z } from 'zod';
import type { MatchSpec } from '../../../../policy/schema.js';
import { trailingStar, type PolicyDraft } from '../draft.js';
import type { KindSet } from '../kinds.js';

export interface Traits {
  /** The kinds that it can report, if it tests for them itself. */
  readonly only?: readonly KindSet[];
  /** It can report an object that has none of the fields that it reads, so it must also match the subresources and system kinds that Gatekeeper would. */
  readonly judgesAnyKind?: boolean;
  readonly operations?: MatchSpec['operations'];
  /** Its rules judge even an update that changes nothing that they read, so it needs no `existingViolations`. */
  readonly judgesEveryUpdate?: boolean;
  /** Gatekeeper's library also has it in CEL. */
  readonly hasCel?: boolean;
}

/** How a Gatekeeper kind differs from the library's policy for it. */
export interface Recipe extends Traits {
  readonly parameters: z.ZodObject;
  adapt(draft: PolicyDraft, params: Record<string, unknown>): void;
}

export const strings = z.array(z.string());
export const noneByDefault = strings.default([]);
export const exempting = { exemptImages: noneByDefault };

export const NO_UPDATE: Traits = { operations: ['CREATE'] };
export const ANY_KIND: Traits = { judgesAnyKind: true };
export const INGRESSES: KindSet = { groups: ['networking.k8s.io', 'extensions'], kinds: ['Ingress'] };
export const SERVICES: KindSet = { groups: [''], kinds: ['Service'] };

/** A range that lacks a bound never fits, so it is left out. */
export const ranges = (low: string, high: string) =>
  z
    .array(z.object({ [low]: z.number().optional(), [high]: z.number().optional() }))
    .transform((all) => all.filter((range) => range[low] !== undefined && range[high] !== undefined));

export function recipe<Shape extends z.ZodRawShape>(
  shape: Shape,
  traits: Traits = {},
  adapt?: (draft: PolicyDraft, params: z.infer<z.ZodObject<Shape>>) => void,
): Recipe {
  return {
    ...traits,
    parameters: z.object(shape),
    adapt(draft, params) {
      if ('exemptImages' in shape)
        draft.setPatterns('exemptImages', (params.exemptImages as string[]).map(trailingStar));
      adapt?.(draft, params as z.infer<z.ZodObject<Shape>>);
    },
  };
}
