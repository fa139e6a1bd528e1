import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { streamSSE } from 'hono/streaming';
import type { z } from 'zod';
import { Refusal } from '../../domain/errors.ts';
import type { OperationContext } from '../../operations/operation.ts';
import { eventSummary } from '../../operations/schemas/events.ts';
import { tailEvents, type tailQuery } from '../../operations/tail.ts';
import type { Access, AdminEnv } from './access.ts';
import { checkSite } from './browser-guards.ts';
import { createAnswerMask } from './masking.ts';
import { operationRoutes, signInRoute, signOutRoute, tailRoute } from './routes.ts';

/** Room for the largest webhook, to be explained. */
const LARGEST_BODY = 32 * 2 ** 20;
const LARGEST_ANONYMOUS_BODY = 8 * 2 ** 10;

type Valid = (part: 'param' | 'query' | 'json') => object | undefined;

/** Reads any body as JSON, and none as `{}`, so that a bare `curl -d` or `curl -X POST` works. */
function jsonBody(maxSize: number): MiddlewareHandler<AdminEnv>[] {
  const onError = () => {
    throw new Refusal(413, 'body_too_large', `The body is larger than ${maxSize} bytes.`);
  };
  return [
    bodyLimit({ maxSize, onError }),
    async (call, next) => {
      const { url, method, headers } = call.req.raw;
      if (method === 'POST') {
        const body = (await call.req.raw.text()).trim() || '{}';
        call.req.raw = new Request(url, { method, headers, body });
        call.req.raw.headers.set('content-type', 'application/json');
      }
      await next();
    },
  ];
}

/** The request's own signal does not outlast the middleware that replaces the request. */
function hangUpOf(call: Context<AdminEnv>): AbortSignal {
  const hangUp = new AbortController();
  call.env.outgoing.once('close', () => hangUp.abort());
  return hangUp.signal;
}

export function createApi(context: OperationContext, access: Access) {
  const api = new OpenAPIHono<AdminEnv>({
    defaultHook(result) {
      if (result.success) return;
      const problems = result.error.issues.map(({ path, message }) =>
        [...path, message].map(String).join(': '),
      );
      throw new Refusal(400, 'invalid_request', problems.join('; '));
    },
  });

  /** `Input` is what the route's schemas have let through. */
  function serve<Input>(
    route: RouteConfig,
    middleware: MiddlewareHandler<AdminEnv>[],
    handle: (call: Context<AdminEnv>, input: Input) => Response | Promise<Response>,
  ): void {
    api.openapi({ ...route, middleware }, (call: Context<AdminEnv>) => {
      const valid = call.req.valid.bind(call.req) as Valid;
      return handle(call, { ...valid('query'), ...valid('json'), ...valid('param') } as Input);
    });
  }

  api.use('/api/*', (call, next) => {
    checkSite(call.env.incoming.headers);
    return next();
  });

  serve(
    signInRoute,
    jsonBody(LARGEST_ANONYMOUS_BODY),
    async (call, { credential }: { credential: string }) => {
      await access.signIn(call, credential);
      return call.json({ ok: true });
    },
  );
  serve(signOutRoute, jsonBody(LARGEST_ANONYMOUS_BODY), async (call) => {
    await access.signOut(call);
    return call.json({ ok: true });
  });

  // Everything below this line is the operator's.
  api.use('/api/*', async (call, next) => {
    await access.checkOperator(call);
    await next();
  });

  const maskEvent = createAnswerMask(context.config, eventSummary);
  serve(tailRoute, [], (call, query: z.output<typeof tailQuery>) =>
    streamSSE(call, async (stream) => {
      try {
        for await (const { events, gap } of tailEvents(context, query)) {
          if (stream.aborted) return;
          await access.checkOperator(call);
          if (gap) await stream.writeSSE({ event: 'gap', data: '{}' });
          for (const event of events) await stream.writeSSE({ data: JSON.stringify(maskEvent(event)) });
          // A comment keeps proxies from closing a quiet stream.
          await stream.write(':\n\n');
        }
      } catch (err) {
        // The client connects again, and is then told why.
        context.telemetry.log.debug({ err }, 'live tail ended');
      }
    }),
  );

  for (const { route, operation } of operationRoutes()) {
    const mask = createAnswerMask(context.config, operation.answer);
    serve(route, jsonBody(LARGEST_BODY), async (call, input: Record<string, unknown>) =>
      call.json(mask(await operation.run(context, input, hangUpOf(call))) as object),
    );
  }
  return api;
}
