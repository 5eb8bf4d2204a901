import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { formatFieldPath } from '../../util/errors.js';
import type { Entry } from './files.js';

/** To kubectl, a field that is null or empty is absent. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional());

const string = z.string('should be text');
const text = optional(string);
const flag = optional(z.stringbool('should be true or false'));
const listOf = <Item extends z.ZodType>(item: Item) => optional(z.array(item, 'should be a list'));
const mapOf = <Item extends z.ZodType>(item: Item) => optional(z.record(string, item, 'should be a mapping'));
const fields = <Shape extends z.ZodRawShape>(shape: Shape) => z.object(shape, 'should be a mapping');

/** Gives what it encodes. Node would skip over what is not base64, and decode the rest to nonsense. */
const base64 = optional(
  string
    .regex(/^[\w+/\s-]*[=\s]*$/, 'should be base64')
    .transform((encoded) => Buffer.from(encoded, 'base64').toString()),
);

export const contextSchema = fields({ cluster: string, user: text });

export const clusterSchema = fields({
  server: string.trim().min(1, 'is required'),
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': base64,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: listOf(fields({ name: text, extension: z.unknown().optional() })),
});

const execSchema = fields({
  command: string.min(1, 'is required'),
  args: listOf(text),
  env: listOf(fields({ name: string, value: text })),
  apiVersion: text,
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: optional(
    z.enum(['Never', 'IfAvailable', 'Always'], 'should be Never, IfAvailable or Always'),
  ),
});

export const userSchema = fields({
  'client-certificate': text,
  'client-certificate-data': base64,
  'client-key': text,
  'client-key-data': base64,
  token: text,
  tokenFile: text,
  // The JavaScript client's spelling.
  'token-file': text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': listOf(string),
  'as-user-extra': mapOf(listOf(string)),
  'auth-provider': optional(fields({ name: text, config: mapOf(text) })),
  exec: optional(execSchema),
});

export type Cluster = z.infer<typeof clusterSchema>;
export type User = z.infer<typeof userSchema>;
export type Exec = z.infer<typeof execSchema>;

export const describeEntry = ({ type, name, path }: Entry): string => `the ${type} "${name}" in ${path}`;

export const locate = ({ path }: Entry, file: string): string => resolve(dirname(path), file);

/** The error names the field and never its value, which may be a secret. */
export function parseFields<Shape>(entry: Entry, schema: z.ZodType<Shape>): Shape {
  const { data, error } = schema.safeParse(entry.fields ?? {}, { reportInput: true });
  if (!error) return data;
  const problems = error.issues.map(({ path, message, input }) => {
    const place = formatFieldPath([entry.type, ...path.filter((step) => typeof step !== 'symbol')]);
    return `${place} ${input === undefined ? 'is required' : message}`;
  });
  throw new Error(`${describeEntry(entry)}: ${problems.join('; ')}`);
}
