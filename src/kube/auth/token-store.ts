import { randomUUID } from 'node:crypto';
import { access, constants, copyFile, open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { setTimeout as delay } from 'node:timers/promises';
import { isMap, visit } from 'yaml';
import { messageOf } from '../../util/errors.js';
import { readYamlDocuments } from './files.js';

export interface Tokens {
  readonly idToken?: string;
  readonly refreshToken?: string;
}

const LOCK_WAIT_MS = 10_000;
const LOCK_POLL_MS = 50;

const unsavable = (path: string, error: unknown): Error =>
  new Error(
    `the id-token has expired, and was not refreshed, as new tokens can't be saved to ${path}: ${messageOf(error)}`,
  );

/** Holds the lock that kubectl takes to change a kubeconfig. */
export async function whileLocked<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  const lock = `${path}.lock`;
  for (let waited = 0; ; waited += LOCK_POLL_MS) {
    try {
      await writeFile(lock, '', { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw unsavable(path, error);
      if (waited >= LOCK_WAIT_MS)
        throw unsavable(path, `it is locked; if nothing is writing it, remove ${lock}`);
      await delay(LOCK_POLL_MS);
    }
  }
  try {
    return await work();
  } finally {
    await rm(lock, { force: true });
  }
}

/**
 * Stores the tokens that `trade` gets for `spent`. It calls `trade` only once it has written a draft of the file,
 * which then replaces the file in one step, with the same owner and mode.
 */
export async function replaceTokens(
  path: string,
  spent: string,
  trade: () => Promise<Tokens>,
): Promise<Tokens> {
  const target = await realpath(path);
  const draft = `${target}.${randomUUID()}`;
  try {
    try {
      await access(target, constants.W_OK);
      await createLike(target, draft, await withTokens(target, spent, {}));
    } catch (error) {
      throw unsavable(path, error);
    }
    const tokens = await trade();
    await writeFile(draft, await withTokens(target, spent, tokens), { flush: true });
    // A file that is mounted into a container can be written, but not replaced.
    await rename(draft, target).catch(() => copyFile(draft, target));
    return tokens;
  } finally {
    await rm(draft, { force: true });
  }
}

async function createLike(model: string, path: string, text: string): Promise<void> {
  const { mode, uid, gid } = await stat(model);
  const file = await open(path, 'wx', 0o600);
  try {
    await file.chown(uid, gid);
    await file.chmod(mode);
    await file.writeFile(text);
  } finally {
    await file.close();
  }
}

/** The file's text, comments included, with new tokens for every user that has the spent one. */
async function withTokens(path: string, spent: string, { idToken, refreshToken }: Tokens): Promise<string> {
  const documents = await readYamlDocuments(path);
  const [document] = documents;
  let found = 0;
  visit(document ?? null, {
    Map(_, config) {
      if (config.get('refresh-token') !== spent) return;
      found++;
      if (idToken) config.set('id-token', idToken);
      if (refreshToken) config.set('refresh-token', refreshToken);
    },
  });
  if (!document || found === 0) throw new Error('its refresh-token should be written out, as quoted text');
  if (isMap(document.contents) && document.contents.flow) return `${JSON.stringify(document, null, 2)}\n`;
  return documents.map((one) => one.toString({ lineWidth: 0, indentSeq: false })).join('');
}
