import { InputError } from '../util/errors.js';

export interface NamedCluster {
  /** A file, or a list of them as `KUBECONFIG` holds one. */
  readonly kubeconfig: string;
  /** In place of the current context. */
  readonly context?: string;
}

/** The cluster that the flags name, if they name one. */
export function namedCluster({ kubeconfig, context }: Partial<NamedCluster>): NamedCluster | undefined {
  if (kubeconfig !== undefined) return { kubeconfig, context };
  if (context === undefined) return undefined;
  throw new InputError(
    '--context needs --kubeconfig; neither KUBECONFIG nor ~/.kube/config is read unless named',
  );
}
