import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { InputError, messageOf } from '../util/errors.js';

const CERTIFICATE = /-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^]*?-----END (?:TRUSTED )?CERTIFICATE-----/g;
/** OpenSSL's trust settings, in DER: a list of trusted uses that holds only clientAuth. */
const TRUSTED_FOR_CLIENTS = Buffer.from('300c300a06082b06010505070302', 'hex');

/** Go trusts an intermediate in a CA file. OpenSSL does so only if told, and Node's server has no option for that. */
function asAnchor(pem: string): string {
  const text = Buffer.concat([new X509Certificate(pem).raw, TRUSTED_FOR_CLIENTS]).toString('base64');
  const lines = text.match(/.{1,64}/g) ?? [];
  return ['-----BEGIN TRUSTED CERTIFICATE-----', ...lines, '-----END TRUSTED CERTIFICATE-----\n'].join('\n');
}

export async function readClientCa(file: string): Promise<string> {
  try {
    const text = await readFile(file, 'utf8');
    return (text.match(CERTIFICATE) ?? [text]).map(asAnchor).join('');
  } catch (error) {
    throw new InputError(`--client-ca ${file}: not a PEM certificate: ${messageOf(error)}`);
  }
}
