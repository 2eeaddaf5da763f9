// Which key pays, as the model sees it: Hana's lent one, the setting's, or one saved in dsh.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { Hana, provideDsh } from "./support/hana.js";
import { RELEASES, Scope, until } from "./support/rig.js";

const KEYS = { set: "sk-of-the-setting", saved: "sk-saved-in-dsh", lent: "sk-lent-by-hana" };
/** From no key at all, these changes pass once from each mix to each of its neighbours. */
const TOUR = `
  lent set saved set lent set saved lent lent saved set saved
  set set saved lent set lent lent saved set saved saved lent`
  .trim()
  .split(/\s+/);

const filesHolding = (folder, text) =>
  fs
    .globSync(["*", ".*", "*/*", "*/.*"], { cwd: folder })
    .map((name) => path.join(folder, name))
    .filter((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile())
    .filter((file) => fs.readFileSync(file).includes(text));

for (const release of RELEASES) {
  describe(`the key of the Hana plugin on dsh ${release.name}`, () => {
    const scope = new Scope();
    let hana, model, cwd;
    before(async () => {
      [model, cwd] = [await scope.model(), scope.folder()];
      hana = new Hana(scope, { model });
      provideDsh(hana.dataDir, release);
      await start();
      await hana.control("configure", { useHanaKey: false });
    });
    after(() => scope.close());

    async function start() {
      await hana.start();
      const credentials = { apiKey: KEYS.lent, baseUrl: "https://api.deepseek.com" };
      await hana.control("setCredentials", credentials);
      await hana.gateway();
    }

    async function keyUsed() {
      const { text } = await hana.tool("dsh_run", { task: "Hello", cwd, wait: true });
      return /no API key/.test(text) ? null : model.keys.at(-1);
    }

    const save = async (key) =>
      (await hana.gateway()).cli(key ? ["key"] : ["key", "--unset"], { input: key });
    const turn = {
      lent: (useHanaKey) => hana.control("configure", { useHanaKey }),
      set: (isOn) => hana.control("configure", { apiKey: isOn ? KEYS.set : "" }),
      saved: (isOn) => save(isOn ? KEYS.saved : undefined),
    };

    test("the setting comes first, then a saved key, then Hana's, in whatever order they came", async () => {
      const mix = { set: false, saved: false, lent: false };
      const changes = new Set();
      for (const name of TOUR) {
        const change = `${name}, from ${JSON.stringify(mix)}`;
        changes.add(change);
        mix[name] = !mix[name];
        await turn[name](mix[name]);
        const first = Object.keys(KEYS).find((kind) => mix[kind]);
        assert.equal(await keyUsed(), KEYS[first] ?? null, change);
        if (!mix.lent) assert.deepEqual(filesHolding(hana.dataDir, KEYS.lent), [], change);
      }
      assert.equal(changes.size, 24);
    });

    test("a saved key stays even if it is the same as Hana's", async () => {
      await turn.lent(true);
      assert.equal(await keyUsed(), KEYS.lent);
      await save(KEYS.lent);
      await turn.lent(false);
      assert.equal(await keyUsed(), KEYS.lent);
      await save(undefined);
    });

    test("Hana's key is taken back while no gateway runs", async () => {
      await turn.lent(true);
      assert.equal(await keyUsed(), KEYS.lent);
      await hana.control("configure", { gatewayDataDir: scope.folder(), useHanaKey: false });
      await until(() => filesHolding(hana.dataDir, KEYS.lent).length === 0);
      await hana.control("configure", { gatewayDataDir: "" });
    });

    test("a key that an earlier package lent by saving it in dsh is taken back, and no other", async () => {
      const digest = createHash("sha256").update(KEYS.lent).digest("base64url");
      for (const [key, left] of [
        [KEYS.lent, null],
        [KEYS.saved, KEYS.saved],
      ]) {
        await save(key);
        await hana.process.end();
        fs.writeFileSync(path.join(hana.dataDir, "gateway/lent-key"), `${digest} `);
        await start();
        assert.equal(await keyUsed(), left);
      }
    });
  });
}
