export const KUBERNETES_DIFFERS = new Set<string>([]);
