#!/usr/bin/env node
import { CommanderError, type Command } from 'commander';
import { InputError, messageOf } from '../util/errors.js';
import { printable } from '../util/text.js';
import { EXIT } from './exit-status.js';
import { buildProgram } from './program.js';

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

let running: Command | undefined;
try {
  await buildProgram()
    .hook('preAction', (_, command) => void (running = command))
    .parseAsync();
} catch (error) {
  if (error instanceof InputError) console.error(error.message.split('\n').map(printable).join('\n'));
  else if (!(error instanceof CommanderError)) console.error(error);
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.fine : EXIT.badInput;
  if (running?.getOptionValue('output') === 'junit') {
    const { junitOfError } = await import('../report/junit.js');
    process.stdout.write([...junitOfError(running.name(), messageOf(error))].join(''));
  }
}
