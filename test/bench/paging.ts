import { ok, type RawApi } from '../support/raw-api.js';
import { timed } from './measure.js';

/** How long it takes to fetch and parse every Namespace and pod, 500 at a time, keeping nothing. */
export const pagingTime = (api: RawApi) =>
  timed(async () => {
    for (const path of ['/api/v1/namespaces', '/api/v1/pods']) {
      let token = '';
      do token = (await ok(api.get(path, { query: { limit: 500, continue: token } }))).metadata.continue;
      while (token);
    }
  });
