// A session of many turns in a real dsh. Its text is this project's own source and manual, which
// compress as real work does and the scripted model's words do not.
import fs from "node:fs";
import path from "node:path";
import { ROOT, bash, say, script, seeded } from "../tests/support/rig.js";

/** @param {string} folder @param {string} extension */
function textIn(folder, extension) {
  const files = fs.globSync(path.join(ROOT, folder, `**/*.${extension}`)).sort();
  return files.map((file) => fs.readFileSync(file, "utf8")).join("\n");
}

/** The answer of a turn ends with this. @param {number} turn */
export const endOfTurn = (turn) => `That was turn ${turn}.`;

/**
 * Each turn reads some source, adds a line to a file, and answers in a paragraph or two.
 * @param {any} gateway
 * @param {string} cwd
 * @param {number} turns
 * @returns {Promise<{opId: string, sessionId: string}[]>}
 */
export async function longSession(gateway, cwd, turns) {
  const [source, random] = [textIn("src", "rs"), seeded(1)];
  const prose = textIn("docs", "md").replaceAll(/^[|#`].*\n/gm, "");
  fs.writeFileSync(path.join(cwd, "source.txt"), source);
  const ops = [];
  for (let turn = 1; turn <= turns; turn++) {
    const read = `tail -c +${Math.ceil(random() * source.length)} source.txt | head -c 1500`;
    const from = Math.floor(random() * prose.length);
    const answer = `${prose.slice(from, from + 600)}\n\n${endOfTurn(turn)}`;
    const task = script(`Part ${turn}`, bash(`${read}; echo ${turn} >> notes.txt`), say(answer));
    const op = await gateway.run({ cwd, sessionId: ops[0]?.sessionId, task });
    if (op.status !== "ok") throw new Error(JSON.stringify(op));
    ops.push(op);
  }
  return ops;
}
