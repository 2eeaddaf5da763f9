// Each thing that we assume of Hana, passed or failed, as text for a bug report.
import { call } from "./hana.js";
import { say } from "./language.js";
import { html, useEffect, useRef, useState } from "./preact.js";

/** @param {SelfCheck} check */
function line({ name, ok, detail }) {
  const verdict = ok === null ? "not tried" : ok ? "passed" : "FAILED";
  return `${verdict.padEnd(9)} ${name}${detail ? `: ${detail}` : ""}`;
}

/** @param {{ofPage: SelfCheck[], onClose: () => void}} props */
export function SelfCheckPanel({ ofPage, onClose }) {
  const [ofServer, setOfServer] = useState(/** @type {SelfCheck[]} */ ([]));
  const [copied, setCopied] = useState(/** @type {boolean | null} */ (null));
  const box = useRef(/** @type {HTMLTextAreaElement | null} */ (null));
  useEffect(() => {
    // One of the page's own checks says if our routes do not answer.
    call("/webui/checks").then(({ checks }) => setOfServer(checks), console.warn);
  }, []);
  function copy() {
    box.current?.select();
    setCopied(document.execCommand("copy"));
  }
  const copying = { name: "execCommand copies", ok: copied };
  const report = [...[...ofServer, ...ofPage, copying].map(line), navigator.userAgent].join("\n");
  return html`<section id="self-check" class="card">
    <h3>${say("自检", "Self-check")}</h3>
    <p>
      ${say("报告问题时请附上这些内容。标为 not tried 的项目要等用到时才有结果。", "Paste this into a bug report. What is not tried yet gets its result when it is first used.")}
    </p>
    <textarea
      readonly
      ref=${box}
      aria-label=${say("自检", "Self-check")}
      value=${report}
    ></textarea>
    <div class="buttons">
      <button onClick=${onClose}>${say("关闭", "Close")}</button>
      <button class="primary" onClick=${copy}>
        ${copied ? say("已复制", "Copied") : say("复制", "Copy")}
      </button>
    </div>
  </section>`;
}
