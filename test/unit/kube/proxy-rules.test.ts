import { expect, test } from '@jest/globals';
import { proxyFromEnvironment } from '../../../src/kube/client/proxy-rules.js';

const proxyFor = (url, environment) => proxyFromEnvironment(new URL(url), environment)?.href;

test.each([
  ['https', { HTTPS_PROXY: 'a.test:1', https_proxy: 'b.test' }, 'http://a.test:1/'],
  ['https', { HTTPS_PROXY: '', https_proxy: 'socks5://b.test' }, 'socks5://b.test'],
  ['https', { HTTP_PROXY: 'a.test', ALL_PROXY: 'b.test' }, undefined],
  ['http', { HTTPS_PROXY: 'a.test', http_proxy: 'https://b.test' }, 'https://b.test/'],
  ['https', { HTTPS_PROXY: 'a.test', no_proxy: 'api.test' }, undefined],
  ['https', { HTTPS_PROXY: 'a.test', NO_PROXY: 'other', no_proxy: 'api.test' }, 'http://a.test/'],
])('%s with %j goes through %s', (scheme, environment, expected) => {
  expect(proxyFor(`${scheme}://api.test`, environment)).toBe(expected);
});

test.each([
  ['', ['localhost', '127.0.0.1:6443', '127.8.8.8', '[::1]'], ['api.test', 'api.test.', '10.0.0.1']],
  ['x, *', ['api.test', '10.0.0.1'], []],
  [' Corp.Test ,,', ['corp.test', 'API.corp.test:1'], ['acorp.test', 'corp.test.org']],
  ['.corp.test', ['a.b.corp.test'], ['corp.test']],
  ['*.corp.test', ['a.corp.test'], ['corp.test']],
  ['corp.test:443', ['corp.test', 'a.corp.test'], ['corp.test:6443']],
  ['10.96.0.7/12', ['10.96.0.1', '10.111.0.1:1'], ['10.112.0.1', 'api.test']],
  ['10.0.0.1,10.0.0.2:6443', ['10.0.0.1:1', '10.0.0.2:6443'], ['10.0.0.2', '10.0.0.11']],
  ['fd00::/8', ['[fd12::1]'], ['[fe00::1]', '10.0.0.1']],
  ['fd00:0::1,[fd00::2]:6443', ['[fd00::1]', '[fd00::2]:6443'], ['[fd00::2]']],
  ['10.*,0.1,10.0.0.0/33,:443,https://api.test', [], ['10.0.0.1', 'api.test']],
])('NO_PROXY=%j', (NO_PROXY, direct, proxied) => {
  const isDirect = (host) => !proxyFor(`https://${host}`, { HTTPS_PROXY: 'proxy.test', NO_PROXY });
  expect([...direct, ...proxied].filter(isDirect)).toEqual(direct);
});

test('a proxy that makes no sense is an error, which keeps its password to itself', () => {
  const environment = { HTTPS_PROXY: 'ftp://me:secret@proxy.test' };
  expect(() => proxyFor('https://api.test', environment)).toThrow(/^HTTPS_PROXY should be an .* URL$/);
  expect(proxyFor('https://localhost', environment)).toBeUndefined();
});
