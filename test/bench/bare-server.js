// The floor: what any webhook on Node must do. It parses the review and allows it.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';

const [certDir, port] = process.argv.slice(2);
const tls = { cert: readFileSync(`${certDir}/tls.crt`), key: readFileSync(`${certDir}/tls.key`) };

createServer({ ...tls, keepAliveTimeout: 120_000 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const review = JSON.parse(Buffer.concat(chunks).toString());
    const { apiVersion, kind } = review;
    const body = JSON.stringify({ apiVersion, kind, response: { uid: review.request.uid, allowed: true } });
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body);
  });
}).listen(Number(port), '127.0.0.1');
