const ANCHORS = {
  '': 'condition',
  '=': 'ifPresent',
  X: 'absent',
  '^': 'some',
  '<': 'global',
  '+': 'add',
} as const;

export type Anchor = (typeof ANCHORS)[keyof typeof ANCHORS];

/** A key of a pattern or of a patch, without the anchor that it is written in. */
export function anchoredKey(written: string): { name: string; anchor?: Anchor } {
  const [, sign, name] = /^([=X^<+]?)\((.+)\)$/s.exec(written.trim()) ?? [];
  return sign === undefined || name === undefined
    ? { name: written }
    : { name, anchor: ANCHORS[sign as keyof typeof ANCHORS] };
}
