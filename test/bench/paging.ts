import { ok, type RawApi } from '../support/plane/raw-api.js';
import { timed } from './measure.js';

/** How long it takes to fetch and parse these collections, 500 objects at a time, keeping nothing. */
export const pagingTime = (api: RawApi, paths = ['/api/v1/namespaces', '/api/v1/pods']) =>
  timed(async () => {
    for (const path of paths) {
      let token = '';
      do token = (await ok(api.get(path, { query: { limit: 500, continue: token } }))).metadata.continue;
      while (token);
    }
  });
