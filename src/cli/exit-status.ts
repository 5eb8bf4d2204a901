export const EXIT = { fine: 0, denied: 1, badInput: 2 } as const;
