import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { noSkips } from './scripts/no-skips.ts';
import { findMemoryFolder } from './test/support/memory-folder.ts';
import { findPostgres } from './test/support/postgres-server.ts';

// Node reads every certificate at each start of a process when this is set, and tests reach only loopback.
delete process.env.NODE_EXTRA_CA_CERTS;

const SLOW = 'test/**/*.slow.test.ts';
const POSTGRES_ONLY = 'test/**/*.postgres.test.ts';

// Git and the databases write many small files and wait for each. The slow tests keep the real disk.
const env = { TMPDIR: findMemoryFolder() ?? tmpdir() };
const quick = { env, setupFiles: 'test/support/quick-start-setup.ts' };

const sqlite = { ...quick, name: 'sqlite', include: ['test/**/*.test.ts'], exclude: [SLOW, POSTGRES_ONLY] };
const postgres = {
  ...quick,
  name: 'postgres',
  include: ['test/{store,queue,operations,sessions}/**/*.test.ts', 'test/**/*.both.test.ts', POSTGRES_ONLY],
  exclude: [SLOW, 'test/**/*.sqlite.test.ts'],
  globalSetup: 'test/support/postgres-setup.ts',
};
const slow = { name: 'slow', include: [SLOW] };

const hasPostgres = findPostgres() !== undefined;
if (!hasPostgres) {
  const message =
    'Skipping all tests on PostgreSQL, because its server is not installed (Debian: postgresql).';
  if (process.env.CI) throw new Error(message);
  console.warn(message);
}

export default defineConfig({
  resolve: {
    alias: [
      {
        find: /^(\.\.?\/)+manifest\.ts$/,
        replacement: join(import.meta.dirname, 'test/support/manifest.ts'),
      },
    ],
  },
  test: {
    globalSetup: 'test/support/build-setup.ts',
    projects: [sqlite, ...(hasPostgres ? [postgres] : []), slow].map((test) => ({ extends: true, test })),
    reporters: process.env.CI === 'true' ? ['default', noSkips] : ['default'],
    // Loading the gateway costs more than most files' tests, so files share a process and its modules.
    isolate: false,
    restoreMocks: true,
    unstubEnvs: true,
    unstubGlobals: true,
    fsModuleCache: true,
    // Much of a test's time is spent waiting, for a lease or a silent process.
    maxWorkers: availableParallelism() + 2,
    execArgv: [
      // Each store thread strips types with WebAssembly. As such threads come and go, V8's collector of that
      // code can abort the process, with "Check failed: jit_page.has_value()".
      '--no-wasm-code-gc',
      // Little of a test runs often enough to repay the optimising compiler.
      '--no-turbofan',
      // Every core is busy, so helper threads only add the cost of coordinating them.
      '--single-threaded-gc',
      // Code that one file has not used for a while is used again by the next.
      '--no-flush-bytecode',
      // Starting a child process takes longer the more memory its parent has.
      '--max-semi-space-size=16',
    ],
    // Tests wait on conditions, so these limits only decide how soon a hang is reported.
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 40 } },
  },
});
