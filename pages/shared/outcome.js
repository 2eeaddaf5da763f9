// What to believe of an op's answer: what its check showed, and what it was not allowed to run.
import { visiblePath } from "./change-words.js";
import { say } from "./language.js";
import { html } from "./preact.js";
import { visible } from "./visible.js";

const NAMED_TESTS = 5;

/** @param {OpCheck} check */
function verdictOf({ running, unfinished, outdated, passed, rounds }) {
  if (running) return { tone: "", words: say("正在检查", "Checking") };
  if (unfinished)
    return { tone: "caution", words: say("任务停止时检查还没有结束", "The check was cut off") };
  if (passed && outdated)
    return {
      tone: "caution",
      words: say("检查通过之后 Agent 又继续工作过", "The agent has worked since the check passed"),
    };
  if (rounds === 0) return { tone: "", words: say("还没有检查", "Not checked yet") };
  const count = rounds > 1 ? say(`（第 ${rounds} 轮）`, ` in round ${rounds}`) : "";
  if (passed) return { tone: "passed", words: say("检查通过", "The check passed") + count };
  return { tone: "failed", words: say("检查未通过", "The check failed") + count };
}

/** @param {{check: OpCheck}} props */
function CheckResult({ check }) {
  const { tone, words } = verdictOf(check);
  const { command, output, changedTests } = check;
  const names = changedTests.slice(0, NAMED_TESTS).map(visiblePath).join(say("、", ", "));
  const more = changedTests.length > NAMED_TESTS ? "…" : "";
  const headline = html`<strong class=${tone}>${words}</strong> <code>${visible(command)}</code>`;
  return html`<div class="check">
    ${
      output
        ? html`<details open=${tone === "failed"}>
            <summary>${headline}</summary>
            <pre class="scrolls" tabindex="0">${visible(output)}</pre>
          </details>`
        : html`<p>${headline}</p>`
    }
    ${names && html`<p class="caution">${say("它改动了测试或测试的设置：", "It changed tests or their settings: ")}${names}${more}</p>`}
  </div>`;
}

/** @param {{op: Op}} props */
export function Outcome({ op: { check, expiredApprovals } }) {
  const label = say("无人及时批准，没有运行：", "Not run, since nobody approved in time: ");
  return html`${check && html`<${CheckResult} check=${check} />`}
  ${expiredApprovals.map((call) => html`<p class="caution">${label}<code>${visible(call)}</code></p>`)}`;
}
