import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';

const LOGGER = new URL('../../src/telemetry/logger.ts', import.meta.url);

// The second line waits for its write while the first one's fails, and the process ends in that moment.
const PROGRAM = `import fs from 'node:fs';
  import { createLogger } from '${LOGGER}';
  const log = await createLogger({ add() {} });
  const { write } = fs;
  fs.write = (...args) => {
    const done = args.pop();
    write(...args, (...result) => {
      log.info('Second');
      done(...result);
      process.exit();
    });
  };
  log.info('First');`;

test('a process whose log cannot be written exits cleanly, even with a line still to write', async () => {
  await using readOnly = await open(LOGGER, 'r');
  const child = spawn(process.execPath, ['--input-type=module', '-e', PROGRAM], {
    stdio: ['ignore', readOnly.fd, 'pipe'],
  });
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  expect([code, stderr]).toEqual([0, '']);
});
