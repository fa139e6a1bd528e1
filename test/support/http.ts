import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { request } from 'undici';
import { onTestFinished } from 'vitest';

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * A local stand-in for a remote service, closed when the test ends. `handle(request, response)` returns
 * `{ status, headers, json }`, or nothing if it has dealt with the raw response itself.
 */
export async function startServer(handle = () => ({ json: {} })) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const { method, url, headers } = incoming;
    const text = body.toString();
    const received = { method, url, headers, body, text, json: parseJson(text) };
    requests.push(received);
    const answer = await Promise.resolve(handle(received, response));
    if (!answer) return;
    response.writeHead(answer.status ?? 200, { 'content-type': 'application/json', ...answer.headers });
    response.end(JSON.stringify(answer.json ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** Sends a string or bytes as they are, and anything else as JSON. `fetch` would cost several times as much. */
export async function send(url, { method = 'POST', body, headers = {}, signal } = {}) {
  const isRaw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
  const response = await request(url, {
    method,
    headers: Object.fromEntries(new Headers({ 'content-type': 'application/json', ...headers })),
    body: isRaw ? body : JSON.stringify(body),
    signal,
  });
  const text = await response.body.text();
  return { status: response.statusCode, headers: new Headers(response.headers), text, body: parseJson(text) };
}
