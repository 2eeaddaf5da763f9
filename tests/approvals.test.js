// Approvals and questions from sessions that the gateway did not start, with no browser open.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { DshUser, startDsh } from "./support/dsh.js";
import { Gateway } from "./support/gateway.js";
import {
  MIDDLE,
  NEWEST,
  OLDEST,
  Scope,
  chosen,
  escalation,
  question,
  say,
  script,
  subagent,
  until,
} from "./support/rig.js";
import { LATEST, NEXT } from "./support/stand-in.js";
import { receiver, relay } from "./support/wire.js";

for (const release of chosen([OLDEST, NEWEST, LATEST], [MIDDLE, NEXT])) {
  describe(`approvals of an attached dsh ${release.name}`, () => {
    const scope = new Scope();
    let gateway, webhook, user, cwd, cable;

    before(async () => {
      const dsh = await startDsh(scope, release, scope.environment(await scope.model()));
      [webhook, cwd, cable, user] = [
        await receiver(scope),
        scope.folder(),
        await relay(scope, dsh.port),
        await DshUser.direct(dsh, release),
      ];
      gateway = await Gateway.attached(scope, dsh.url.replace(dsh.port, cable.port), {
        args: ["--webhook", webhook.url],
      });
      await gateway.ready();
    });
    after(() => scope.close());

    const ask = async (step, more) =>
      gateway.pending(await user.start(cwd, script("Go", step, say("done")), more));
    const decide = ({ approvalId }, body) => gateway.call(`approvals/${approvalId}`, body);
    const resolution = ({ sessionId }) =>
      until(() => webhook.notices("approval.resolved", sessionId)[0]?.data);

    test("health names the wire", async () =>
      assert.equal((await gateway.health()).wire, release.wire));

    test("an approval keeps its id and is posted once, through a cut socket and a restart", async () => {
      const step = escalation("touch allowed");
      const approval = await ask(step);
      assert.deepEqual(
        [approval.kind, approval.toolName, approval.args, approval.expiresAt],
        ["approval", "bash", step.args, null],
      );
      await until(() => webhook.notices("approval.requested", approval.sessionId)[0]);
      cable.cut();
      await (await gateway.restart()).ready();
      assert.deepEqual((await gateway.api("approvals")).approvals, [approval]);

      const { code, out } = await gateway.cli(["approve", approval.approvalId]);
      assert.deepEqual([code, /^allowed-once: .*command: touch allowed/s.test(out)], [0, true]);
      const [op] = await gateway.endedOps(approval.sessionId);
      assert.ok(fs.existsSync(path.join(cwd, "allowed")));
      assert.equal(
        (await until(() => webhook.notices("op.finished", approval.sessionId)[0])).data.opId,
        op.opId,
      );
      assert.deepEqual(
        webhook.notices("approval.requested", approval.sessionId).map(({ data }) => data),
        [approval],
      );
    });

    test("only the two known outcomes are taken, and a rejected command does not run", async () => {
      const approval = await ask(escalation("touch rejected"));
      for (const body of [
        {},
        { outcome: "allowed" },
        { outcome: "Rejected" },
        { outcome: true },
        { answers: [] },
        "allowed-once",
      ]) {
        assert.equal((await decide(approval, body)).status, 400, JSON.stringify(body));
      }
      assert.equal((await gateway.cli(["approve", approval.approvalId, "yes"])).code, 2);
      assert.equal((await decide({ approvalId: "nope" }, { outcome: "rejected" })).status, 404);
      assert.equal((await decide(approval, { outcome: "rejected" })).json.outcome, "rejected");
      await gateway.endedOps(approval.sessionId);
      assert.ok(!fs.existsSync(path.join(cwd, "rejected")));
    });

    test("under the code preset the arguments are those of the inner call", async () => {
      const { args } = escalation("echo inner");
      const approval = await ask(
        {
          tool: "run_code",
          args: { code: `await tools.bash(${JSON.stringify(args)})`, description: "Run" },
        },
        { code: true },
      );
      assert.deepEqual([approval.toolName, approval.args], ["bash", args]);
      await decide(approval, { outcome: "rejected" });
    });

    test("one answered in dsh's page leaves the list, and a late answer is told the real outcome", async () => {
      const approval = await ask(escalation("true"));
      await user.answer(approval.sessionId, "rejected");
      const late = await decide(approval, { outcome: "allowed-once" });
      assert.deepEqual(
        [late.status, late.json.detail],
        [409, "this was already decided: rejected by web"],
      );
      assert.deepEqual((await gateway.api("approvals")).approvals, []);
      assert.equal((await resolution(approval)).outcome, "rejected");
    });

    test("of two answers at once, one wins and the other is told", async () => {
      const approval = await ask(escalation("true"));
      const replies = await Promise.all(
        ["rejected", "allowed-once"].map((outcome) => decide(approval, { outcome })),
      );
      assert.deepEqual(replies.map(({ status }) => status).sort(), [200, 409]);
      assert.equal(
        (await resolution(approval)).outcome,
        replies.find(({ status }) => status === 200).json.outcome,
      );
    });

    test("a question is listed, checked and answered", async () => {
      const approval = await ask(question("colour", "Red", "蓝"));
      assert.deepEqual([approval.kind, approval.questions[0].options[1].label], ["question", "蓝"]);
      for (const answers of [
        [],
        [{ id: "colour", selected: ["Green"] }],
        [{ id: "colour", selected: ["Red", "蓝"] }],
        [{ id: "x" }],
      ]) {
        assert.equal((await decide(approval, { answers })).status, 400);
      }
      const posing = await gateway.request(`/gateway/v1/approvals/${approval.approvalId}`, {
        method: "POST",
        headers: { ...gateway.bearer, "dsh-gateway-actor": "timeout" },
        body: JSON.stringify({ answers: [{ id: "colour", selected: ["Red"] }] }),
      });
      assert.equal(posing.status, 400);
      assert.equal((await gateway.cli(["answer", approval.approvalId, "蓝"])).code, 0);
      assert.match(
        await gateway.api(`ops/${approval.opId}/events`),
        /tool.result.*selected.{3,6}蓝/,
      );
      assert.deepEqual(
        [(await resolution(approval)).outcome, (await resolution(approval)).decidedBy],
        ["answered", "cli/script"],
      );
    });

    test("a plan that is sent back counts as answered, whatever the feedback says", async () => {
      const sessionId = await user.create(cwd);
      await user.command(sessionId, "/plan");
      const approval = await gateway.pending(
        await user.prompt(
          sessionId,
          script("Go", { tool: "exit_plan_mode", args: { plan: "# Plan" } }),
        ),
      );
      const { json } = await decide(approval, {
        answers: [{ id: approval.questions[0].id, custom: "Add a cancel button" }],
      });
      assert.equal(json.outcome, "answered");
    });

    test("cancelling the turn withdraws what it asked", async () => {
      for (const step of [escalation("true"), question("colour", "Red")]) {
        const approval = await ask(step);
        await user.cancel(approval.sessionId);
        assert.equal((await resolution(approval)).outcome, "cancelled");
      }
    });

    test("what dsh refuses by itself is announced to nobody", async () => {
      const sessionId = await user.start(
        cwd,
        script("Go", subagent(script("Child", escalation("true"), say("no"))), say("a"), say("b")),
      );
      const before = webhook.posts.filter(({ body }) => body.type === "approval.requested").length;
      await gateway.endedOps(sessionId);
      await until(() => webhook.notices("op.finished", sessionId)[0]);
      assert.equal(
        webhook.posts.filter(({ body }) => body.type === "approval.requested").length,
        before,
      );
    });
  });
}
