import { csvPieces } from './csv.js';
import type { FindingsReport } from './findings.js';
import { junitPieces } from './junit.js';
import { printPieces } from './print.js';
import { sarifPieces } from './sarif.js';

/** Those that `check`, `audit`, `usage` and `lint` all write alike. Text and JSON are each command's own. */
const SHARED_FORMATS = { sarif: sarifPieces, junit: junitPieces, csv: csvPieces };

type SharedFormat = keyof typeof SHARED_FORMATS;
export type OutputFormat = 'text' | 'json' | SharedFormat;

export const printFindings = (report: FindingsReport, format: SharedFormat): Promise<void> =>
  printPieces(SHARED_FORMATS[format](report));
