// Steps of a policy's paths, with a source's keys and values quoted.

const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** Reads a field, whatever its name. */
export const fieldStep = (key: string): string =>
  /^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${quoted(key)}]`;

/** Yields the items of a list that have this value under `key`. */
export const filterStep = (key: string, value: string | number): string =>
  `[?(@${fieldStep(key)}==${typeof value === 'number' ? value : quoted(value)})]`;

export const isAtOrBelow = (path: string | undefined, start: string): boolean =>
  path?.startsWith(start) === true && /^($|[.[ ])/.test(path.slice(start.length));
