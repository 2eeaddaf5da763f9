// Chinese for those who ask for it, by --lang, the locale or Accept-Language.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Gateway } from "./support/gateway.js";
import { OLDEST, Scope, freePort } from "./support/rig.js";

const CHINESE = /\p{Script=Han}/u;
const ZH = { env: { LANG: "zh_CN.UTF-8", LC_ALL: "zh_CN.UTF-8", LANGUAGE: "" } };

test("errors, pages, help and doctor are in the reader's language, and codes stay", async (t) => {
  const gateway = await Gateway.attached(Scope.of(t), `http://127.0.0.1:${await freePort()}`);
  const refusal = async (language) =>
    (await gateway.call("ops/op_x", undefined, { "accept-language": language })).json;
  assert.deepEqual(await refusal("zh-CN,en;q=0.5"), {
    error: "unknown_op",
    detail: "没有任务 `op_x`",
  });
  assert.deepEqual(await refusal("en-GB"), {
    error: "unknown_op",
    detail: "there is no op `op_x`",
  });

  const headers = { accept: "text/html", "accept-language": "zh" };
  assert.match((await gateway.request("/webui", { headers })).text, /lang="zh"[^]*请先登录/);
  assert.match(
    (await gateway.request("/webui", { headers: { ...headers, ...gateway.bearer } })).text,
    /正在等待 dsh/,
  );

  assert.match((await gateway.cli(["ops", "op_x"], ZH)).err, /没有任务/);
  assert.match((await gateway.cli(["ops", "op_x", "--lang", "en"], ZH)).err, /there is no op/);
  assert.match(
    (await gateway.cli(["--lang", "zh", "run", "--help"])).out,
    /用法：dsh-gateway run[^]*--worktree +立即/,
  );
  const mistake = await gateway.cli(["usage", "--by", "colour"], ZH);
  assert.deepEqual([mistake.code, /不能是 `colour`.*day/.test(mistake.err)], [2, true]);
  const { checks } = JSON.parse((await gateway.cli(["doctor", "--json"], ZH)).out);
  assert.ok(
    checks.some(({ remedy }) => remedy) &&
      checks.every(({ remedy }) => !remedy || CHINESE.test(remedy)),
  );

  gateway.configure('lang = "zh"');
  assert.match((await (await gateway.restart()).call("ops/op_x")).json.detail, CHINESE);
});

test("a rehearsal passes in Chinese", async (t) => {
  const { code, out } = await new Gateway(Scope.of(t)).cli(["rehearse", "--dsh", OLDEST.bin], ZH);
  assert.ok(
    code === 0 &&
      out
        .trim()
        .split("\n")
        .slice(1)
        .every((line) => CHINESE.test(line)),
    out,
  );
});
