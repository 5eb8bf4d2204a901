import { mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { isObject } from '../util/json.js';
import type { ServingCertificates } from './certificate-source.js';
import { expiryOf, isKeyOf, isTrustedBy, readCertificates } from './x509.js';

/** The texts of `tls.crt`, `tls.key` and `ca.crt`. */
export interface CertificateFiles {
  readonly cert?: string;
  readonly key?: string;
  readonly ca?: string;
}

// The lock is held only to write three small files, so an older one was left by a crash.
const ABANDONED_LOCK_MS = 10_000;

const hasCode = (error: unknown, code: string): boolean => isObject(error) && error.code === code;

export async function readFiles(directory: string): Promise<CertificateFiles> {
  const read = (name: string) =>
    readFile(join(directory, name), 'utf8').catch((error: unknown) => {
      if (hasCode(error, 'ENOENT')) return undefined;
      throw error;
    });
  // Reading the key before and after shows whether the set was replaced in between.
  for (let key = await read('tls.key'); ;) {
    const [cert, ca] = await Promise.all([read('tls.crt'), read('ca.crt')]);
    const keyAfter = await read('tls.key');
    if (keyAfter === key) return { cert, key, ca };
    key = keyAfter;
  }
}

/** Throws what is wrong unless the files are whole and belong together. */
export function checkFiles({ cert, key, ca }: CertificateFiles): ServingCertificates {
  if (cert === undefined) throw new Error('tls.crt is missing');
  if (key === undefined) throw new Error('tls.key is missing');
  const chain = readCertificates(cert);
  const [leaf] = chain;
  if (!leaf) throw new Error('tls.crt is not a whole PEM certificate');
  if (!isKeyOf(leaf, key)) throw new Error('tls.key is not the unencrypted PEM key of tls.crt');
  // Some issuers give no CA. The top of the chain then serves as the root.
  const authorities = ca?.trim() ? readCertificates(ca) : chain.slice(-1);
  if (authorities.length === 0) throw new Error('ca.crt is not a whole PEM certificate');
  if (!isTrustedBy(chain, authorities)) throw new Error('no certificate in ca.crt signed tls.crt');
  return { cert, key, caBundle: authorities.map(String).join(''), expiresAt: expiryOf(cert) };
}

/** Writes the files unless `stillWanted` objects, which it is asked under a lock: processes may share a directory. */
export async function replaceFiles(
  directory: string,
  files: Required<CertificateFiles>,
  stillWanted: (present: CertificateFiles) => boolean,
): Promise<void> {
  await mkdir(directory, { recursive: true });
  const staging = join(directory, '.issuing');
  await lock(staging);
  try {
    if (!stillWanted(await readFiles(directory))) return;
    // The key goes first and comes last, so that a crash leaves a set that is plainly ours and unfinished.
    await rm(join(directory, 'tls.key'), { force: true });
    for (const [name, text] of Object.entries({
      'ca.crt': files.ca,
      'tls.crt': files.cert,
      'tls.key': files.key,
    })) {
      await writeFile(join(staging, name), text, { mode: name === 'tls.key' ? 0o600 : 0o644 });
      await rename(join(staging, name), join(directory, name));
    }
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function lock(path: string): Promise<void> {
  for (;;) {
    try {
      await mkdir(path);
      return;
    } catch (error) {
      if (!hasCode(error, 'EEXIST')) throw error;
    }
    const holder = await stat(path).catch(() => undefined);
    const abandoned = holder && Math.abs(Date.now() - holder.mtimeMs) > ABANDONED_LOCK_MS;
    await (abandoned ? rm(path, { recursive: true, force: true }) : delay(20));
  }
}
