import { expect, test } from '@jest/globals';
import { clientConfigFor, parseWebhookUrl, tokenIn } from '../../../src/webhook/url.js';

const service = { service: 'tallygate', namespace: 'system', port: 443 };

// The text is fixed, since replicas of another release register and answer the same paths.
test.each([
  ['/validate/t0/fail', { type: 'validate', token: 't0', failsClosed: true, isForPinned: false }, 't0'],
  [
    '/validate/t0/ignore/pinned',
    { type: 'validate', token: 't0', failsClosed: false, isForPinned: true },
    't0',
  ],
  ['/mutate/t0/ignore', { type: 'mutate', token: 't0', failsClosed: false, isForPinned: false }, undefined],
  ['/policies', { type: 'policies' }, undefined],
  ['/probe/ab12', { type: 'probe', hash: 'ab12' }, undefined],
])('%s is read as it was built', (text, path, token) => {
  const configs = [service, { url: 'https://127.0.0.1/base/' }].map((address) =>
    clientConfigFor(address, path),
  );
  expect([configs[0].service.path, configs[1].url]).toEqual([text, `https://127.0.0.1/base${text}`]);
  expect(configs.map(tokenIn)).toEqual([token, token]);
  expect(parseWebhookUrl(`${text}?timeout=5s`)).toEqual({ ...path, timeoutMs: 5000 });
});
