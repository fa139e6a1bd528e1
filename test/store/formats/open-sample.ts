import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { SECOND } from '../../../src/domain/clock.ts';
import { movableClock } from '../../support/clock.ts';
import { startTestGateway } from '../../support/gateway.ts';
import { createHome, writeFiles } from '../../support/home.ts';
import { FEW_CONNECTIONS, onPostgres, queryPostgres, testStorage } from '../../support/storage.ts';
import { startStandIns } from './stand-ins.ts';

/** A lease runs out by the database's own clock, which on this machine may be behind the one that wrote the sample. */
const AGE_LEASES = `UPDATE hookgate_nodes.job SET heartbeat_on = now() - interval '1 hour' WHERE heartbeat_on IS NOT NULL`;

/** The home that a gateway of this storage format left when it was killed, and what it had shown last. */
export function sampleOf(format) {
  const folder = `${import.meta.dirname}/${format}-killed`;
  const unzip = (name) => gunzipSync(readFileSync(`${folder}/${name}.gz`));
  const config = JSON.parse(readFileSync(`${folder}/hookgate.json`, 'utf8'));
  const shown = JSON.parse(unzip(`${onPostgres ? 'postgres' : 'sqlite'}-shown.json`));
  const idOf = (message) => shown.runs.find((run) => run.message.text.includes(message)).id;

  /** Today's gateway on the sample, some time after the kill. Every service now answers. */
  async function open(downtime = 10 * SECOND) {
    const [{ env, model, chat, slack, billing }, storage] = await Promise.all([
      startStandIns(),
      testStorage({ isBlank: true }),
    ]);
    for (const message of shown.slackMessages ?? []) {
      slack.messages.push({ ...message });
      // The stand-in must not give the same timestamp again.
      slack.newTs();
    }
    const home = await createHome({ config, storage: { ...storage, ...FEW_CONNECTIONS } });
    if (onPostgres) await queryPostgres(storage.url, unzip('postgres.sql').toString() + AGE_LEASES);
    else
      writeFiles(home.path, {
        'hookgate.db': unzip('hookgate.db'),
        'hookgate.db-wal': unzip('hookgate.db-wal'),
      });
    const clock = movableClock();
    clock.advance(new Date(shown.status.now).getTime() + downtime - Date.now());
    const gateway = await startTestGateway({ home, clock, env });

    async function api(path, body) {
      const answer = await gateway.admin(`/api/${path}`, body);
      expect(answer.status, answer.text).toBe(200);
      return answer.body;
    }
    const runOf = (message) => api(`runs/${idOf(message)}?full=true`);
    return {
      ...gateway,
      slack,
      billing,
      api,
      runOf,
      ranWell: (message) => expect.poll(async () => (await runOf(message)).status).toBe('ok'),
      callsAbout: (text) => model.calls.filter(({ prompt }) => prompt.includes(text)),
      sentTo: (place) => chat.requests.filter(({ json }) => json.to === place),
      /** On PostgreSQL, the work of a killed node is taken back only after it has been missed several times. */
      asTimePasses: (read) => expect.poll(() => (clock.skip(SECOND), read()), { interval: 100 }),
    };
  }
  return { config, shown, idOf, open };
}
