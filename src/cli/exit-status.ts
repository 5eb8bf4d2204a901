export const EXIT = { fine: 0, denied: 1, badInput: 2 } as const;

/** For a command that prints as it goes: a reader that leaves early ends the process, which must not then pass. */
export function setIncomplete(): void {
  process.exitCode = EXIT.badInput;
}

export function setExitStatus(isComplete: boolean, hasFailed: boolean): void {
  if (isComplete) process.exitCode = hasFailed ? EXIT.denied : EXIT.fine;
  else setIncomplete();
}
