/** A kubeconfig whose current context `x` joins the cluster `c` and the user `u`. */
export const kubeconfigOf = (cluster, user, rest = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  clusters: [{ name: 'c', cluster }],
  users: [{ name: 'u', user }],
  contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  'current-context': 'x',
  ...rest,
});

export const EXEC_V1 = 'client.authentication.k8s.io/v1';

/** A credential plugin that runs `script` in a shell, and then prints `status`. */
export const shellPlugin = (status, script = ':', more = {}) => ({
  apiVersion: EXEC_V1,
  interactiveMode: 'IfAvailable',
  command: 'sh',
  args: [
    '-c',
    `${script}; printf %s "$0"`,
    JSON.stringify({ apiVersion: EXEC_V1, kind: 'ExecCredential', status }),
  ],
  ...more,
});
