import type { AuditRun } from '../../audit/audit-run.js';
import type { Result, RuleNote } from '../../audit/results.js';
import { ruleId } from '../../policy/rule-ref.js';
import type { JsonObject } from '../../util/json.js';
import { asPlainText, sarifPieces } from '../sarif.js';

const notification = (level: string, note: RuleNote): JsonObject => ({
  level,
  message: { text: asPlainText(`${ruleId(note)}: ${note.reason}`) },
});

async function* findingsOf({ batches }: AuditRun): AsyncGenerator<Result> {
  for await (const batch of batches) {
    for (const result of batch)
      yield result.isError ? { ...result, message: `the rule failed: ${result.message}` } : result;
  }
}

/** What was skipped or could not be read goes into the run's invocation. */
export const sarifFormat = (run: AuditRun): AsyncIterable<string> =>
  sarifPieces(findingsOf(run), () => {
    const { gaps, skipped } = run.coverage;
    const toolExecutionNotifications = [
      ...gaps.map((gap) => notification('error', gap)),
      ...skipped.map((note) => notification('note', { ...note, reason: `skipped because ${note.reason}` })),
    ];
    return { invocations: [{ executionSuccessful: gaps.length === 0, toolExecutionNotifications }] };
  });
