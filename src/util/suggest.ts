import { distance } from 'fastest-levenshtein';

const SHORTEST_TYPO = 4;
const LONGEST_TYPO = 64;

/** The candidate that `word` is most likely a misspelling of. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  if (word.length > LONGEST_TYPO) return undefined;
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of candidates) {
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits >= bestDistance) continue;
    best = candidate;
    bestDistance = edits;
  }
  return best;
}

const MOST_LISTED = 24;

/** The end of an error about an unknown word: the nearest right one, else all of them if they are few. */
export function suggestion(word: string, candidates: readonly string[]): string {
  const best = nearest(word, candidates);
  if (best !== undefined) return `; did you mean "${best}"?`;
  return candidates.length > 0 && candidates.length <= MOST_LISTED
    ? `; use one of: ${candidates.join(', ')}`
    : '';
}

/** For an open set of words, where another word may well be meant: one that differs by case, a letter or a swap. */
export function misspelt(word: string, candidates: Iterable<string>): string | undefined {
  const lettersOf = (text: string): string => Array.from(text).sort().join('');
  const lower = word.toLowerCase();
  const isClose = (other: string): boolean => {
    if (lower.length < SHORTEST_TYPO || lower.length > LONGEST_TYPO) return lower === other;
    const edits = distance(lower, other);
    // `zone-1` is no misspelling of `zone-2`.
    if (edits > 0 && lower.replace(/\d/g, '') === other.replace(/\d/g, '')) return false;
    return edits <= 1 || (edits === 2 && lettersOf(lower) === lettersOf(other));
  };
  const all = [...candidates];
  return all.includes(word) ? undefined : all.find((other) => isClose(other.toLowerCase()));
}
