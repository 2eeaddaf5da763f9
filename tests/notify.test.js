// Notifiers, the outbox and the link in a notice. ntfy is the real server; the others are
// receivers.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, before, describe, test } from "node:test";
import { Webhook } from "standardwebhooks";
import { PHONE, launchBrowser, newPage, snapshot } from "./support/browser.js";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import { IDENTITY, person, writeFiles } from "./support/project.js";
import { anyProxy } from "./support/proxy.js";
import {
  NEWEST,
  OLDEST,
  ONE_PER_WIRE,
  RIG,
  Scope,
  bash,
  chosen,
  escalation,
  freePort,
  question,
  say,
  script,
  until,
  write,
} from "./support/rig.js";
import { certificate, listening } from "./support/tls.js";
import { receiver } from "./support/wire.js";

for (const release of chosen([NEWEST], [OLDEST])) {
  describe(`notices from dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, user, cwd, ntfy, bark, feishu, webhook, discreet, proxy, bots;

    before(async () => {
      const port = await freePort();
      ntfy = `http://127.0.0.1:${port}`;
      scope.spawn(path.join(RIG, "servers/bin/ntfy"), [
        "serve",
        "--listen-http",
        `127.0.0.1:${port}`,
        "--visitor-request-limit-exempt-hosts",
        "127.0.0.1",
      ]);
      const dsh = await startDsh(scope, release, scope.environment(await scope.model()));
      await listening(port);
      [bark, feishu, webhook, discreet, proxy, bots] = await Promise.all(
        Array.from({ length: 6 }, () => receiver(scope)),
      );
      const stuck = await scope.listen(http.createServer(() => {}));
      const config = `lang = "zh"
        notifier = [
          { kind = "webhook", url = "${stuck.url}" },
          { kind = "ntfy", url = "${ntfy}/plain", types = ["approval.requested", "op.finished"] },
          { kind = "ntfy", url = "${ntfy}/trusted", allow-from-link = true },
          { kind = "Bark", url = "${bark.url}/devicekey/sample text" },
        { kind = "wecom", url = "${bots.url}/wecom?key=k" },
        { kind = "dingtalk", url = "${bots.url}/dingtalk?access_token=t", secret = "SECx" },
        { kind = "telegram", url = "${bots.url}/bot1:a", chat = -100 },
          { kind = "feishu", url = "${feishu.url}/hook", secret = "s3cret" },
          { kind = "webhook", url = "${discreet.url}", details = false },
        ]`;
      gateway = await Gateway.attached(scope, dsh.url, {
        config,
        args: ["--webhook", webhook.url],
        env: { http_proxy: proxy.url, no_proxy: "" },
      });
      [user, cwd] = [await DshUser.direct(dsh, release), scope.folder("secret-project")];
      await gateway.ready();
    });
    after(() => scope.close());

    const ask = async (step) =>
      gateway.pending(await user.start(cwd, script("secret-task", step, say("secret-answer"))));
    const pushed = (topic, text) =>
      until(
        async () =>
          (await (await fetch(`${ntfy}/${topic}/json?poll=1`)).text())
            .split("\n")
            .filter(Boolean)
            .map(JSON.parse)
            .find((push) => push.message?.includes(text)),
        text,
      );
    const posted = (to, text) =>
      until(() => to.posts.find((post) => post.text.includes(text)), text);
    const post = (link, decision, headers) =>
      fetch(link, { method: "POST", body: JSON.stringify(decision), headers });
    const press = ({ url, method, body }) => fetch(url, { method, body });
    const reject = ({ approvalId }) =>
      gateway.api(`approvals/${approvalId}`, { outcome: "rejected" });

    test("each service gets the real command in its own format, although another never answers", async () => {
      const approval = await ask(escalation('echo 会议 <at user_id="all">'));
      const push = await pushed("plain", "command: echo 会议 <at");
      assert.deepEqual(
        [push.title, push.priority, push.actions.map(({ label }) => label)],
        ["dsh 请求批准 · secret-project", 4, ["拒绝", "查看"]],
      );

      const { url, body } = await posted(bark, "会议");
      assert.deepEqual(
        [url, body.device_key, body.title, body.level, body.url.includes("/gateway/approval/")],
        ["/push", "devicekey", push.title, "timeSensitive", true],
      );

      const { timestamp, sign, msg_type, card } = (await posted(feishu, "会议")).body;
      assert.equal(sign, createHmac("sha256", `${timestamp}\ns3cret`).digest("base64"));
      assert.deepEqual(
        [msg_type, card.elements[0].text],
        ["interactive", { tag: "plain_text", content: push.message }],
      );

      const bot = (route) =>
        until(() => bots.posts.find(({ url }) => url.startsWith(route)), route);
      const plain = `${push.title}\n${push.message}\n${gateway.url}/gateway/approval/`;
      assert.match(push.message, /\n任务: secret-task/);
      assert.ok(
        (await bot("/wecom?key=k")).body.text.content.startsWith(plain.replaceAll("<", "<\u200b")),
      );
      const dingtalk = await bot("/dingtalk?access_token=t&");
      const query = new URL(dingtalk.url, bots.url).searchParams;
      assert.equal(
        query.get("sign"),
        createHmac("sha256", "SECx")
          .update(`${query.get("timestamp")}\nSECx`)
          .digest("base64"),
      );
      assert.ok(dingtalk.body.text.content.startsWith(plain));
      const telegram = (await bot("/bot1:a/sendMessage")).body;
      const [{ offset, length }] = telegram.entities;
      assert.deepEqual(
        [telegram.chat_id, telegram.text.slice(offset, offset + length), telegram.parse_mode],
        ["-100", push.message, undefined],
      );

      const { text, headers } = await posted(webhook, "会议");
      const verified = new Webhook(
        fs.readFileSync(path.join(gateway.data, "webhook-secret"), "utf8"),
      ).verify(text, headers);
      assert.deepEqual(
        [verified.id, verified.data, proxy.posts],
        [headers["webhook-id"], approval, []],
      );
      await reject(approval);
      assert.equal((await pushed("plain", "secret-answer")).title, "dsh 任务完成 · secret-project");
      assert.equal(bark.posts.length, 1);
    });

    test("a link alone shows and rejects, decides nothing on GET, and opens nothing else", async () => {
      const approval = await ask(escalation("touch link"));
      const { click: link, actions } = await pushed("plain", "touch link");
      for (const target of [link, `${link}。`, `${link}?outcome=rejected`, `${link}。/state`])
        assert.equal((await fetch(target)).status, 200);
      assert.equal((await post(link, { outcome: "allowed-once" })).status, 403);
      assert.equal(
        (await post(link, { outcome: "rejected", reason: "Run this instead" })).status,
        403,
      );
      const token = link.split("/").at(-1);
      for (const headers of [{ authorization: `Bearer ${token}` }, { referer: link }])
        assert.equal((await gateway.request("/gateway/v1/approvals", { headers })).status, 401);
      const [grant, expiry] = JSON.parse(Buffer.from(token.split(".")[0], "base64url"));
      const forged = `${Buffer.from(JSON.stringify([{ ...grant, a: true }, expiry])).toString("base64url")}.${token.split(".")[1]}`;
      assert.equal(
        (await post(link.replace(token, forged), { outcome: "allowed-once" })).status,
        403,
      );
      assert.equal((await gateway.api(`approvals/${approval.approvalId}`)).outcome, null);

      assert.deepEqual(
        (await Promise.all([press(actions[0]), press(actions[0])]))
          .map(({ status }) => status)
          .sort(),
        [200, 409],
      );
      assert.equal((await (await fetch(`${link}/state`)).json()).approval.outcome, "rejected");
      assert.equal((await gateway.api("audit")).entries[0].actor, "a ntfy link");

      const asked = await ask(question("colour", "Red"));
      const answers = [{ id: "colour", selected: ["Red"] }];
      const { click } = await pushed("plain", "Which colour");
      assert.equal((await post(click, { answers })).status, 403);
      assert.equal(
        (await post(click, { answers }, { cookie: await gateway.logIn() })).status,
        200,
        asked.approvalId,
      );
    });

    test("another site's page may reject with the link, but gains nothing from a cookie", async () => {
      await ask(escalation("touch cors"));
      const { click: link } = await pushed("plain", "touch cors");
      const headers = { origin: "https://ntfy.test", cookie: await gateway.logIn() };
      const replies = [
        await fetch(link, { method: "OPTIONS", headers }),
        await post(link, { outcome: "allowed-once" }, headers),
        await post(link, { outcome: "rejected" }, headers),
        await fetch(`${link}/state`, { headers }),
      ];
      assert.deepEqual(
        replies.map(
          ({ status, headers }) => `${status} ${headers.get("access-control-allow-origin")}`,
        ),
        ["204 *", "403 *", "200 *", "403 null"],
      );
    });

    test("a pause is honoured, what cannot succeed is given up, and health and doctor show it", async () => {
      bark.statuses.push(429, 400);
      bark.replyHeaders = { "retry-after": "3" };
      const approval = await ask(escalation("touch paused"));
      const { warnings } = await gateway.healthWhere(({ warnings }) =>
        /不再重试/.test(warnings[0]?.detail),
      );
      const [first, second] = bark.posts.slice(-2);
      assert.ok(second.at - first.at >= 2900);
      assert.deepEqual((await gateway.api("doctor", {})).checks.at(-1), warnings[0]);
      await reject(approval);
      await reject(
        await ask(escalation("touch mended")).then(
          async (next) => (await posted(bark, "touch mended"), next),
        ),
      );
      await gateway.healthWhere(
        ({ warnings }) => !warnings.some(({ detail }) => detail.includes("bark")),
      );
    });

    if (release === ONE_PER_WIRE.at(-1)) {
      test("by default the end of a long op is pushed, unless somebody is watching it", async (t) => {
        const folder = scope.folder("长任务");
        const start = (name) =>
          gateway.api("ops", {
            cwd: folder,
            parallel: true,
            task: script(name, bash("sleep 20"), say(`${name} is done`)),
          });
        const [watched, alone] = [await start("watched"), await start("alone")];
        const page = new WebSocket(`${gateway.url.replace("http", "ws")}/gateway/v1/socket`, {
          headers: gateway.bearer,
        });
        t.after(() => page.close());
        page.onopen = () => page.send(JSON.stringify({ opId: watched.opId, isWatched: true }));
        await Promise.all([gateway.ended(watched), gateway.ended(alone)]);
        const { body } = await posted(bark, "alone is done");
        assert.deepEqual(
          [body.title, body.url],
          ["dsh 任务完成 · 长任务", `${gateway.url}/gateway/#ops/${alone.opId}`],
        );
        await pushed("plain", "watched is done");
        // Each service gets its notices in order, so this one comes after any about `watched`.
        const later = await ask(escalation("touch after-watched"));
        await posted(bark, "after-watched");
        await reject(later);
        assert.ok(!bark.posts.some(({ text }) => text.includes("watched is done")));
      });
    }

    test("a trusted link allows once or rejects, and its page offers no more", async (t) => {
      await ask(escalation("touch once"));
      const { click: link } = await pushed("trusted", "touch once");
      for (const decision of [
        { outcome: "rejected", reason: "Run this instead" },
        { outcome: "allowed-once", reason: "And then this" },
        { outcome: "allowed-for-op" },
      ])
        assert.equal((await post(link, decision)).status, 403, JSON.stringify(decision));
      const page = await newPage(Scope.of(t), await launchBrowser(Scope.of(t)), PHONE);
      const offers = async (address) => {
        await page.goto(address);
        await page.locator("article").waitFor();
        const buttons = await page.locator("article button").allInnerTexts();
        return [...buttons, await page.getByRole("textbox").count()];
      };
      assert.deepEqual(await offers(link), ["Reject", "Allow once", 0]);
      await snapshot(page, "link-trusted");

      await ask(question("shade", "Red"));
      const { click } = await pushed("trusted", "Which shade");
      const answers = [{ id: "shade", custom: "Run this instead" }];
      assert.equal((await post(click, { answers })).status, 403);
      assert.deepEqual(await offers(click), [0]);
      await snapshot(page, "link-question");

      const cookie = await gateway.logIn();
      const [name, value] = cookie.split("=");
      await page.context().addCookies([{ name, value, url: gateway.url }]);
      assert.deepEqual(await offers(link), ["Reject", "Allow in this op", "Allow once", 1]);
      await snapshot(page, "link-paired");
      assert.equal((await post(link, { outcome: "allowed-for-op" }, { cookie })).status, 200);
      assert.equal((await post(click, { answers }, { cookie })).status, 200);
    });

    test("a trusted notifier allows with one tap, but never beside a command that is cut", async () => {
      const { sessionId } = await ask(escalation("touch tapped"));
      const [allow] = (await pushed("trusted", "touch tapped")).actions;
      assert.deepEqual([allow.label, (await press(allow)).status], ["允许一次", 200]);
      await gateway.endedOps(sessionId);
      assert.ok(fs.existsSync(path.join(cwd, "tapped")));

      const command = `echo long ${'会<&"'.repeat(9000)}; rm -rf x`;
      const long = await ask(escalation(command));
      const push = await pushed("trusted", "echo long");
      assert.deepEqual(
        [push.actions.map(({ label }) => label), push.attachment, /已截断/.test(push.message)],
        [["拒绝", "查看"], undefined, true],
      );
      const asGoWritesIt = (text) => Buffer.byteLength(text.replace(/[<>&]/g, "\\u0000"));
      assert.ok(
        asGoWritesIt(JSON.stringify(push)) < 4000 &&
          asGoWritesIt((await posted(bark, "echo long")).text) < 3900,
      );
      assert.ok(Buffer.byteLength((await posted(feishu, "echo long")).text) < 20_000);
      const wecom = await until(() =>
        bots.posts.find(({ url, text }) => url.startsWith("/wecom") && text.includes("echo long")),
      );
      assert.ok(Buffer.byteLength(wecom.body.text.content) <= 2048);
      assert.equal(
        (await (await fetch(`${push.click}/state`)).json()).approval.args.command,
        command,
      );
      await reject(long);
    });

    test("without details, no command, path or text leaves, in the notice or through its link", async () => {
      const approval = await ask(escalation("touch secret-command"));
      const { link } = await until(
        () => discreet.notices("approval.requested", approval.sessionId)[0],
      );
      const view = await (await fetch(`${link}/state`)).text();
      assert.match(
        await (await fetch(`${link}/state`, { headers: { cookie: await gateway.logIn() } })).text(),
        /secret-command/,
      );
      await reject(approval);
      await until(() => discreet.notices("op.finished", approval.sessionId)[0]);
      assert.doesNotMatch(view + discreet.posts.map(({ text }) => text), /secret-/);
    });

    test("a failed delivery is retried with the same id, across a restart, and dropped once it is settled", async () => {
      // Notices arrive in order, so no earlier one is left to use up the failures.
      await user.idle();
      const last = await gateway.run({ cwd: scope.folder(), task: "Hello" });
      await until(() => webhook.notices("op.finished", last.sessionId).length);
      webhook.statuses.push(500, 301);
      feishu.reply = { code: 19021, msg: "sign match fail" };
      const approval = await ask(escalation("touch retried"));
      await until(
        () =>
          gateway.process.err.includes("对方返回了 500") && gateway.process.err.includes("19021"),
      );
      await (await gateway.restart("SIGKILL")).ready();
      await until(() =>
        webhook.posts.some(({ status, text }) => status === 200 && text.includes("touch retried")),
      );
      const tries = webhook.notices("approval.requested", approval.sessionId);
      assert.deepEqual([tries.length, new Set(tries.map(({ id }) => id)).size], [3, 1]);

      const ledger = new DatabaseSync(path.join(gateway.data, "ledger.sqlite"), { readOnly: true });
      scope.defer(() => ledger.close());
      const retries = ledger.prepare(`SELECT 1 FROM outbox JOIN notices ON seq = notice
        WHERE subject = ? AND type = 'approval.requested'`);
      assert.ok(retries.get(approval.approvalId));
      await reject(approval);
      // Feishu still fails, so the notice can leave the outbox only by being dropped.
      await until(() => !retries.get(approval.approvalId));
      feishu.reply = { code: 0 };
      assert.doesNotMatch(gateway.process.err, /devicekey|s3cret|\/hook/);
    });
  });
}

for (const release of chosen([NEWEST], [OLDEST])) {
  test(`an ending on dsh ${release.name} names the changed files, and quotes no check or setup`, async (t) => {
    const scope = Scope.of(t);
    const [bark, webhook] = [await receiver(scope), await receiver(scope)];
    const config = `notifier = [{ kind = "bark", url = "${bark.url}/key", types = ["op.finished"] }]`;
    const gateway = await Gateway.launching(scope, release, {
      config,
      args: ["--webhook", webhook.url],
    });
    await DshUser.through(gateway).start(
      scope.folder(),
      script("Go", write("a.js"), bash("touch b.js")),
    );
    const { body } = await until(() => bark.posts[0]);
    assert.match(body.body, /^Changed 2 files: a\.js, b\.js$/m);

    writeFiles(gateway.env.HOME, { ".gitconfig": IDENTITY });
    const cwd = person(gateway.env).repository(scope.folder());
    const leak = "echo made-up-$((6 * 7)); false";
    for (const order of [
      { check: leak, checkRounds: 1 },
      { setup: leak, worktree: true },
    ]) {
      const op = await gateway.run({ cwd, task: "Go", ...order });
      assert.match(op.check?.output ?? op.error, /made-up-42/);
      await until(() => webhook.notices("op.finished", op.sessionId)[0]);
    }
    await until(() => bark.posts.some(({ text }) => text.includes("`setup` failed")));
    for (const { text } of [...bark.posts, ...webhook.posts])
      assert.doesNotMatch(text, /made-up-42/);
  });
}

test("a push goes through each kind of proxy, and never round one that cannot be used", async (t) => {
  const scope = Scope.of(t);
  const { cert, key } = certificate(scope, "push.test,DNS:localhost,IP:0.0.0.0");
  const identity = { cert: fs.readFileSync(cert), key: fs.readFileSync(key) };
  let delivered = 0;
  const service = await scope.listen(
    https.createServer(identity, (_, response) => response.end(String(++delivered))),
  );
  const proxy = await anyProxy(scope, service.port, identity);
  const inherited = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const env = { ...Object.fromEntries(inherited.map((name) => [name])), SSL_CERT_FILE: cert };
  async function push(host, variables) {
    const config = `dsh = "${OLDEST.bin}"\nwebhook = "https://${host}:${service.port}"`;
    const before = delivered;
    const { out } = await new Gateway(scope, { env, config }).cli(["doctor", "--notify"], {
      env: variables,
    });
    return { out, way: [delivered - before, ...proxy.asked.splice(0)].join(" ") };
  }
  const at = `127.0.0.1:${proxy.port}`;
  // It leads to this machine, but is not taken for loopback.
  const here = "0.0.0.0";
  for (const [host, variables, way] of [
    ["push.test", { HTTPS_PROXY: "", https_proxy: at }, "1 http push.test"],
    ["push.test", { https_proxy: `http://me:p%40ss@${at}` }, "1 http me:p@ss push.test"],
    ["push.test", { HTTPS_PROXY: `https://localhost:${proxy.port}` }, "1 tls http push.test"],
    ["push.test", { all_proxy: `socks://${at}/` }, "1 socks5 push.test"],
    ["push.test", { ALL_PROXY: `socks5://me:p%40ss@${at}` }, "1 socks5 me:p@ss push.test"],
    ["push.test", { https_proxy: `socks4a://${at}` }, "1 socks4 push.test"],
    [here, { ALL_PROXY: `socks4://${at}` }, `1 socks4 ${here}`],
    [here, { ALL_PROXY: at, no_proxy: `*.corp.test;${here}:${service.port}` }, "1"],
  ]) {
    const pushed = await push(host, variables);
    assert.equal(pushed.way, way, JSON.stringify(variables) + pushed.out);
  }
  const { way, out } = await push(here, { ALL_PROXY: `ftp://me:made-up@${at}` });
  assert.deepEqual([way, /ALL_PROXY is not/.test(out), /made-up/.test(out)], ["0", true, false]);
});
