#!/usr/bin/env node
import { setFlagsFromString } from 'node:v8';
import { CommanderError } from 'commander';
import { InputError } from '../model/errors.js';
import { EXIT } from './exit-status.js';
import { buildProgram } from './program.js';

// Left alone, V8 lets garbage grow to several times what is alive, which is mostly the inventory.
setFlagsFromString('--heap-growing-percent=30');

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await buildProgram().parseAsync();
} catch (error) {
  if (error instanceof InputError) console.error(error.message);
  else if (!(error instanceof CommanderError)) console.error(error);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.fine : EXIT.badInput;
}
