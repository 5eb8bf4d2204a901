import { textAt, dig } from '../../util/json.js';
import { hasStatus } from '../../kube/client/api-error.js';
import { GATE_LEDGERS } from '../../kube/resources.js';
import type { RateStore, StoredRates } from '../../ledger/rates/shared-rates.js';
import { Emitter } from '../../util/emitter.js';
import type { Installation } from '../installation.js';
import { gateLedger } from './stored-ledger.js';

const FORMAT = 1;
const CALL = { timeoutMs: 3000 };

const nameOf = (shard: number): string => `tallygate-rate-${shard}`;

/** The counts of `rate` rules, in GateLedgers of their own, so that no pod's hold is written with them. */
export class GateRateStore implements RateStore {
  readonly written = new Emitter<['ok' | 'conflict' | 'error']>();

  constructor(private readonly installation: Installation) {}

  async read(shard: number): Promise<StoredRates> {
    const { client, namespace } = this.installation;
    const object = await client.get(GATE_LEDGERS, namespace, nameOf(shard), CALL);
    if ((dig(object, 'spec', 'format') ?? FORMAT) !== FORMAT)
      throw new Error('they are in the format of a newer Tallygate');
    return {
      version: textAt(object, 'metadata', 'resourceVersion') ?? '',
      text: textAt(object, 'spec', 'rates') ?? '',
    };
  }

  async write(shard: number, { version, text }: StoredRates): Promise<StoredRates | 'conflict'> {
    const { client, namespace } = this.installation;
    const metadata = { name: nameOf(shard), namespace, ...(version && { resourceVersion: version }) };
    const object = gateLedger(metadata, { format: FORMAT, rates: text });
    try {
      const stored = await client[version ? 'replace' : 'create'](GATE_LEDGERS, object, CALL);
      this.written.emit('ok');
      return { version: textAt(stored, 'metadata', 'resourceVersion') ?? '', text };
    } catch (error) {
      const isConflict = hasStatus(error, 409) || (version !== '' && hasStatus(error, 404));
      this.written.emit(isConflict ? 'conflict' : 'error');
      if (isConflict) return 'conflict';
      throw error;
    }
  }
}
