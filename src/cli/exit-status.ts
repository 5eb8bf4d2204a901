export const EXIT = { fine: 0, denied: 1, badInput: 2 } as const;

export function setExitStatus(isComplete: boolean, hasFailed: boolean): void {
  if (!isComplete) process.exitCode = EXIT.badInput;
  else if (hasFailed) process.exitCode = EXIT.denied;
}
