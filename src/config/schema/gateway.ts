import { isIP } from 'node:net';
import { z } from 'zod';
import { byteSize, duration, httpUrl, integer, oneOrMany, secret, timeLimit } from './values.ts';

const port = integer.refine((value) => value <= 65_535, 'expected a port, at most 65535');
const bind = z
  .string()
  .trim()
  .toLowerCase()
  .overwrite((text) => (text === 'localhost' ? 'loopback' : text.replace(/^\[(.*)\]$/, '$1')))
  .refine(
    (text) => ['loopback', 'lan', 'tailnet'].includes(text) || isIP(text) !== 0,
    'expected "loopback", "lan", "tailnet" or an IP address',
  )
  .default('loopback');
const addressOrRange = z
  .string()
  .refine(
    (text) => [z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()].some((form) => form.safeParse(text).success),
    'expected an IP address or a range, such as "10.0.0.0/8"',
  );

export const gateway = z.strictObject({
  port: port.default(18789).describe('The ingress port, which serves only the hooks and the health checks.'),
  bind: bind.describe('Where the ingress port listens: `loopback`, `lan`, `tailnet` or an address.'),
  auth: z
    .strictObject({
      token: secret
        .optional()
        .describe("The operator's credential, for the admin port and the token routes."),
      password: secret
        .optional()
        .describe('A second credential of the operator, accepted wherever the token is.'),
    })
    .prefault({}),
  admin: z
    .strictObject({
      port: port
        .optional()
        .describe('The port of the console, `/api` and `/metrics`. Default: `gateway.port` + 1.'),
      bind: bind.describe('Where the admin port listens: `loopback`, `lan`, `tailnet` or an address.'),
      metricsToken: secret.optional().describe('A credential that opens `/metrics` and nothing else.'),
      allowedHosts: oneOrMany(z.string())
        .default([])
        .describe('Further host names by which the admin port is reached.'),
    })
    .prefault({}),
  remote: z
    .strictObject({
      url: httpUrl.describe('The admin URL of a gateway elsewhere, which the commands then operate.'),
      token: secret.optional().describe("That gateway's operator credential. Default: `gateway.auth`."),
    })
    .optional(),
  trustedProxies: oneOrMany(addressOrRange)
    .default([])
    .describe('Addresses or CIDR ranges of the proxies whose `X-Forwarded-For` names the client.'),
  shutdownGrace: duration
    .prefault('8s')
    .describe('How long turns and uploads may finish at a stop, before they are requeued or get 503.'),
  drainDelay: duration
    .optional()
    .describe(
      'How long a stopping node fails `/readyz` but still accepts. Default: `"5s"` on PostgreSQL, `"0s"` on SQLite.',
    ),
});

export const storage = z.strictObject({
  url: secret
    .regex(/^postgres(ql)?:\/\//i, 'expected a postgres:// URL. Leave it out for SQLite in the home')
    .optional()
    .describe('A PostgreSQL URL that several nodes can share. Default: SQLite in the home.'),
  maxConnections: integer
    .refine((count) => count >= 9, 'expected 9 or more')
    .optional()
    .describe('The most connections that a node opens to PostgreSQL, and at least 9. Default: `17`.'),
  retention: duration.prefault('7d').describe('How long finished events and throwaway sessions are kept.'),
  sessionRetention: timeLimit
    .optional()
    .describe(
      'A conversation that has been idle this long is ended. Default: never; a first start writes `"90d"`.',
    ),
  maxCheckoutBytes: byteSize
    .prefault('10GiB')
    .describe("The disk that a node's mirrors and checkouts may take together."),
});

export const logging = z.strictObject({
  level: z
    .enum(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .default('info')
    .describe('The least severe level that is logged.'),
});
