import type { PodLoss, WorkloadAtRisk } from '../../audit/workloads/pod-loss.js';
import { ruleId } from '../../policy/rule-ref.js';
import { grouped } from '../../util/iterables.js';
import { counted, printable } from '../../util/text.js';
import { subjectOf } from '../subject.js';

const UNSURE = "its pods violate it and its template doesn't; see if a new pod does";

function headingOf({ enforced, exception }: PodLoss): string {
  if (!exception) return enforced ? "Can't replace their pods now" : 'Would lose their pods under Deny';
  const expiry = `when GateException ${exception.name} expires, at ${exception.expires}`;
  return `Would lose their pods ${enforced ? '' : 'under Deny '}${expiry}`;
}

/** What is denied now, then what a move to Deny would deny, then by expiry. */
const urgencyOf = ({ enforced, exception }: PodLoss): number =>
  exception ? Date.parse(exception.expires) : Number(!enforced);

/** Every workload, under a heading that says when it loses its pods. */
export function* workloadLines(workloads: readonly WorkloadAtRisk[]): Generator<string> {
  if (workloads.length === 0) yield 'No workload was found that would lose its pods.';
  const losses = workloads
    .flatMap(({ resource, rules }) => rules.map((loss) => ({ ...loss, subject: subjectOf(resource) })))
    .sort((left, right) => urgencyOf(left) - urgencyOf(right));
  for (const section of grouped(losses, headingOf)) {
    const byWorkload = grouped(section, ({ subject }) => subject);
    yield printable(`${headingOf(section[0])}: ${counted(byWorkload.length, 'workload')}`);
    for (const own of byWorkload) {
      const rules = own.map(
        (loss) => ruleId(loss) + (loss.losesPods === 'maybe' ? ` (maybe: ${UNSURE})` : ''),
      );
      yield printable(`  ${own[0].subject}: ${rules.join(', ')}`);
    }
  }
}
