import { type DestinationStream, type Logger, pino } from 'pino';
import type { Recent } from '../domain/recent.ts';

/** How long a line may wait for others to share its write. This costs 40% less than pino's `minLength`. */
const GATHER_MS = 10;

/** A request never waits for its log line. A stuck reader or a full disk costs lines, never the process. */
function bufferedOutput(): DestinationStream {
  const output = pino.destination({ sync: false, maxLength: 16 * 2 ** 20 });
  let hasGivenUp = false;
  // At exit pino would otherwise wait for ever for room on the disk.
  function giveUp(): void {
    hasGivenUp = true;
    output.destroy();
  }
  output.on('error', () => process.off('exit', giveUp).prependListener('exit', giveUp));
  output.on('drain', () => process.off('exit', giveUp));

  let gathered = '';
  function flush(): void {
    process.off('exit', flush);
    if (!hasGivenUp) output.write(gathered);
    gathered = '';
  }
  return {
    write(line) {
      if (gathered === '') {
        setTimeout(flush, GATHER_MS);
        process.prependListener('exit', flush);
      }
      gathered += line;
    },
  };
}

async function standardOutput(): Promise<DestinationStream> {
  if (!process.stdout.isTTY) return bufferedOutput();
  const { default: pretty } = await import('pino-pretty');
  return pretty({ singleLine: true, translateTime: 'SYS:HH:MM:ss', sync: true });
}

/** Readable on a terminal, and JSON otherwise. `tail` gets each line as JSON. */
export async function createLogger(tail: Recent<string>, destination?: DestinationStream): Promise<Logger> {
  const output = destination ?? (await standardOutput());
  return pino(
    { base: null, formatters: { level: (level) => ({ level }) } },
    {
      write(line) {
        tail.add(line);
        output.write(line);
      },
    },
  );
}
