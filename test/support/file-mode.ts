import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnReplica } from './replica.js';

export const reviewOf = (object, more = {}) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: 'a-uid', operation: 'CREATE', object, ...more },
});

const asText = (objects) => objects.map((object) => JSON.stringify(object)).join('\n');

/** `tallygate serve` in file mode, over files in a scratch directory. */
export async function serveFiles(policies, inventory = [], { args = [], env = {} } = {}) {
  const directory = mkdtempSync(join(tmpdir(), 'tallygate-serve-'));
  const path = (name) => join(directory, name);
  /** Objects, or text as it is. */
  const write = (name, content) =>
    writeFileSync(path(name), typeof content === 'string' ? content : asText(content));
  mkdirSync(path('policies'));
  write('policies/all.jsonl', policies);
  write('inventory.jsonl', inventory);
  const files = [
    `--policies=${path('policies')}`,
    `--inventory=${path('inventory.jsonl')}`,
    `--cert-dir=${path('certs')}`,
  ];
  const replica = await spawnReplica('serve', ['serve', ...files, '--port=0', '--metrics-port=0', ...args], {
    env,
  });
  const tls = { host: '127.0.0.1', port: replica.port, ca: readFileSync(path('certs/ca.crt')) };
  const agent = new Agent({ keepAlive: true });

  /** A request whose body the caller writes. */
  function open(url = '/validate', options = {}) {
    const call = request({ ...tls, agent, method: 'POST', path: url, ...options });
    const reply = new Promise((resolve, reject) => {
      call.on('error', reject).on('response', async (response) => {
        const text = Buffer.concat(await response.toArray()).toString();
        resolve({ status: response.statusCode, headers: response.headers, text });
      });
    });
    return { call, reply };
  }
  function post(url, body, options = {}) {
    const { call, reply } = open(url, options);
    call.end(body);
    return reply;
  }

  return {
    ...replica,
    tls,
    path,
    write,
    open,
    post,
    /** The `response` of the review. */
    async review(object, more = {}, url = '/validate') {
      const { status, text } = await post(url, JSON.stringify(reviewOf(object, more)));
      if (status !== 200) throw new Error(`HTTP ${status}: ${text}`);
      return JSON.parse(text).response;
    },
    async close() {
      agent.destroy();
      await replica.kill();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}
