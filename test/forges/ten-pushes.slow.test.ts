import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { resultsOf } from '../agents/support/turns.ts';
import { createRepository } from '../support/git.ts';
import { startGitea } from '../support/gitea.ts';
import { createHome, merge } from '../support/home.ts';
import { startServer } from '../support/http.ts';
import { startModel } from '../support/model.ts';
import { spawnGateway } from '../support/process.ts';
import { startGitHub } from './support/github.ts';
import { afterCalling, asInReadme, blocksOf } from './support/reviewer.ts';

const NUMBERS = Array.from({ length: 10 }, (_, index) => index + 1);

/** Each push adds a faulty line above the others, so every earlier one moves. */
const filesAt = (push) => ({
  'src/cart.ts': NUMBERS.slice(0, push)
    .map((n) => `fault(${n});\n`)
    .toReversed()
    .join(''),
});

/** Pushes ten times to `forge`, and kills the gateway twice. Resolves with what the gateway and the model were given. */
async function pushTenTimes(forge, { config, files, env }) {
  let isHeld = false;
  let waiting;
  // Like a real model, it finds every fault again after each push, in other words.
  const model = await startModel((call) => {
    const [, commit] = /## Diff at (\w+)/.exec(call.prompt);
    const faults = Array.from(call.prompt.matchAll(/^(\d+) \+fault\((\d+)\)/gm));
    const calls = faults.map(([, line, n]) => [
      'line_comment',
      { path: 'src/cart.ts', line, body: `Fault ${n}, seen in ${commit}.` },
    ]);
    if (!isHeld || resultsOf(call).length === 0) return afterCalling(call, calls, `Reviewed ${commit}.`);
    waiting = commit;
    return new Promise(() => {});
  });
  const home = await createHome({ model, config, files });
  const output = [];
  let gateway;
  async function start() {
    gateway = await spawnGateway(home, { env });
    output.push(gateway.output);
    forge.sendTo(gateway.ingressUrl);
  }
  const summarised = (commit) =>
    expect.poll(forge.summaries, { timeout: 90_000, interval: 200 }).toEqual([`Reviewed ${commit}.`]);
  async function pushIntoTurn(push) {
    isHeld = true;
    const commit = await forge.push(filesAt(push));
    await expect.poll(() => waiting).toBe(commit);
    isHeld = false;
    return commit;
  }

  await start();
  await summarised(await forge.push(filesAt(1)));
  await pushIntoTurn(2);
  await pushIntoTurn(3);
  await summarised(await forge.push(filesAt(4)));

  const cutOff = await pushIntoTurn(5);
  await gateway.kill();
  await start();
  await summarised(cutOff);

  // This time it dies while it posts: the forge has the review, and the gateway does not know it.
  const killed = forge.afterNextReview(() => gateway.kill());
  await forge.push(filesAt(6));
  await killed;
  await forge.push(filesAt(7));
  await start();
  await pushIntoTurn(8);
  forge.expireTokens?.();
  await forge.push(filesAt(9));
  const last = await forge.push(filesAt(10));
  await summarised(last);
  await expect
    .poll(async () => (await gateway.admin('/api/runs?status=running')).text)
    .not.toContain('"running"');

  expect(await forge.summaries()).toEqual([`Reviewed ${last}.`]);
  const found = (await forge.findings()).map((body) => Number(/Fault (\d+)/.exec(body)[1]));
  expect(found.toSorted((a, b) => a - b)).toEqual(NUMBERS);
  return JSON.stringify([output, model.calls.map(({ json }) => json)]);
}

const withoutMarks = ({ body }) => body.replace(/^<!--.*\n/, '');

test('on GitHub, as an App whose tokens expire', { timeout: 300_000 }, async () => {
  const github = await startGitHub();
  await github.code.commit();
  const seen = await pushTenTimes(
    {
      sendTo: (url) => (github.hookUrl = `${url}/hooks/github`),
      async push(files) {
        const event = await github.push(files);
        await github.emit('pull_request', event);
        return event.pull_request.head.sha;
      },
      summaries: () => github.bodiesOn('#7'),
      findings: () => github.bodiesOn('#7 lines'),
      afterNextReview: (kill) =>
        new Promise((resolve) => {
          github.intercept = async ({ method, url }) => {
            if (method !== 'POST' || !url.endsWith('/reviews')) return undefined;
            github.intercept = undefined;
            const count = github.reviews.length;
            await kill();
            resolve(vi.waitUntil(() => github.reviews.length > count, 30_000));
            return 'lose';
          };
        }),
      expireTokens: () => github.tokens.forEach((token) => (token.until = 0)),
    },
    asInReadme(github),
  );
  expect(seen).not.toMatch(/ghs_|eC1hY2Nlc3MtdG9rZW4/);
  expect(github.deliveries.map(({ status_code }) => status_code)).toContain(0);
});

describe('on Gitea', () => {
  let gitea;
  beforeAll(async () => void (gitea = await startGitea()));
  afterAll(() => gitea?.stop());

  test('from a fork of a private repository', { timeout: 300_000 }, async () => {
    const { admin } = gitea;
    const [reviewer, guest] = [await gitea.addUser('reviewer'), await gitea.addUser('guest')];
    const code = await createRepository();
    await code.commit({ 'README.md': 'A shop.\n' });
    await admin.api('POST', '/user/repos', { name: 'shop', private: true });
    await code.git('push', '-q', admin.remote('acme/shop'), 'main');
    const root = '/repos/acme/shop';
    await admin.api('PUT', `${root}/collaborators/reviewer`, { permission: 'write' });
    await admin.api('PUT', `${root}/collaborators/guest`, { permission: 'read' });
    await guest.api('POST', `${root}/forks`, {});

    // The gateway's port changes with each start. Its requests pass through here too, to be cut off on cue.
    let ingress;
    let onReview;
    const relay = await startServer(async ({ method, url, headers: sent, body }, response) => {
      const { host: _host, connection: _connection, ...headers } = sent;
      const to = (url.startsWith('/hooks') ? ingress : gitea.url) + url;
      const answer = await request(to, { method, headers, body }).catch(() => undefined);
      if (method === 'POST' && url.endsWith('/reviews')) await onReview?.();
      if (!answer) return { status: 502 };
      return void response.writeHead(answer.statusCode, answer.headers).end(await answer.body.bytes());
    });
    const hook = { url: `${relay.url}/hooks/gitea`, content_type: 'json', secret: 'gitea-webhook-secret' };
    await admin.api('POST', `${root}/hooks`, {
      type: 'gitea',
      active: true,
      events: ['pull_request'],
      config: hook,
    });
    const guide = blocksOf('docs/guides/review-pull-requests.md').find(({ channels }) => channels?.gitea);
    const token = await reviewer.addToken(['write:issue', 'write:repository', 'read:user']);

    let opening;
    const seen = await pushTenTimes(
      {
        sendTo: (url) => (ingress = url),
        async push(files) {
          const commit = await code.commit(files);
          await code.git('push', '-q', guest.remote('guest/shop'), 'HEAD:refs/heads/cart');
          // Gitea learns of the new branch a moment after the push.
          const pull = { title: 'Add a cart', head: 'guest:cart', base: 'main' };
          await (opening ??= vi.waitFor(() => guest.api('POST', `${root}/pulls`, pull), {
            timeout: 30_000,
            interval: 200,
          }));
          return commit;
        },
        summaries: async () => (await admin.api('GET', `${root}/issues/1/comments`)).map(withoutMarks),
        async findings() {
          const reviews = await admin.api('GET', `${root}/pulls/1/reviews`);
          const lists = await Promise.all(
            reviews.map(({ id }) => admin.api('GET', `${root}/pulls/1/reviews/${id}/comments`)),
          );
          return lists.flat().map(withoutMarks);
        },
        afterNextReview: (kill) =>
          new Promise((resolve) => {
            onReview = () => {
              onReview = undefined;
              return kill().then(resolve);
            };
          }),
      },
      {
        config: merge(guide, { channels: { gitea: { apiUrl: relay.url } } }),
        env: { GITEA_TOKEN: token, GITEA_SECRET: hook.secret },
      },
    );
    expect(seen).not.toContain(token);
    expect(await admin.api('GET', `${root}/issues/1/reactions`)).toMatchObject([{ content: 'eyes' }]);
  });

  test('without a checkout, after a rename, with labels and for members only', async () => {
    const { admin } = gitea;
    const stranger = await gitea.addUser('stranger');
    const member = await gitea.addUser('member');
    await admin.api('POST', '/user/repos', { name: 'blog', auto_init: true });
    const root = '/repos/acme/blog';
    await admin.api('PUT', `${root}/collaborators/member`, { permission: 'write' });
    await admin.api('POST', `${root}/labels`, { name: 'needs-tests', color: '#ff0000' });
    await admin.api('POST', `${root}/contents/caf%C3%A9%20menu.md`, {
      content: btoa('Tea\n'),
      new_branch: 'menu',
    });
    await admin.api('POST', `${root}/pulls`, { title: 'Add a menu', head: 'menu', base: 'main' });

    const calls = [
      ['line_comment', { path: 'café menu.md', line: 1, body: 'No coffee.' }],
      ['add_label', { name: 'needs-tests' }],
      ['add_label', { name: 'absent' }],
    ];
    const model = await startModel(async (call) => {
      await admin.api('PATCH', root, { name: 'journal' }).catch(() => {});
      return afterCalling(call, calls, 'Done.');
    });
    const writes = { lineComments: true, labels: { allow: ['needs-tests', 'absent'] } };
    const mapping = {
      match: { path: 'gitea', event: 'issue_comment', authors: 'members' },
      context: ['diff', 'thread', 'failedLogs'],
      channel: 'gitea',
      writes,
    };
    const config = {
      channels: { gitea: { apiUrl: gitea.apiUrl, token: admin.token } },
      hooks: { senders: { gitea: { secret: 'gitea-webhook-secret' } }, mappings: [mapping] },
    };
    const gateway = await spawnGateway(await createHome({ model, config }));
    const hook = {
      url: `${gateway.ingressUrl}/hooks/gitea`,
      content_type: 'json',
      secret: 'gitea-webhook-secret',
    };
    await admin.api('POST', `${root}/hooks`, {
      type: 'gitea',
      active: true,
      events: ['pull_request'],
      config: hook,
    });

    await stranger.api('POST', `${root}/issues/1/comments`, { body: 'Review it.<!-- HIDDEN -->' });
    await member.api('POST', `${root}/issues/1/comments`, { body: 'Yes, please.' });
    const issue = '/repos/acme/journal/issues/1';
    await expect
      .poll(async () => (await admin.api('GET', `${issue}/comments`)).map(withoutMarks))
      .toContain('Done.');
    expect(model.calls).toHaveLength(2);
    expect(model.calls[0].prompt).toMatch(
      /stranger, .*:\n\| Review it.\n[^]*No failed job[^]*=== café menu.md \(added\)\n@@.*\n1 \+Tea/,
    );
    expect(await admin.api('GET', `${issue}/labels`)).toMatchObject([{ name: 'needs-tests' }]);
    expect(await admin.api('GET', '/repos/acme/journal/pulls/1/reviews')).toMatchObject([
      { state: 'COMMENT', comments_count: 1 },
    ]);
    expect(gateway.output.join()).toContain('has no label \\"absent\\"');
  });
});
