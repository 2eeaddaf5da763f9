// Packs dsh-gateway for npm: a package for each platform's binary, and one that picks among them.
//
//   node packaging/npm/pack.js OUT_DIR linux-x64=BINARY darwin-arm64=BINARY win32-x64=BINARY …
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const ROOT = path.join(import.meta.dirname, "../..");
const [outDir, ...builds] = process.argv.slice(2);
const cargo = fs.readFileSync(path.join(ROOT, "Cargo.toml"), "utf8");

/** @param {string} key */
const fromCargo = (key) => new RegExp(`^${key} = "(.*)"`, "m").exec(cargo)?.[1];
const shared = {
  version: fromCargo("version"),
  description: fromCargo("description"),
  license: fromCargo("license"),
};

/**
 * @param {object} manifest
 * @param {string} program Copied in as `programName`.
 * @param {string} programName
 */
function pack(manifest, program, programName) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "dsh-gateway-npm-"));
  fs.writeFileSync(
    path.join(folder, "package.json"),
    JSON.stringify({ ...manifest, ...shared }, null, 2),
  );
  for (const name of ["LICENSE", "README.md"])
    fs.copyFileSync(path.join(ROOT, name), path.join(folder, name));
  fs.copyFileSync(program, path.join(folder, programName));
  fs.chmodSync(path.join(folder, programName), 0o755);
  execFileSync("npm", ["pack", "--silent", "--pack-destination", path.resolve(outDir)], {
    cwd: folder,
  });
  fs.rmSync(folder, { recursive: true });
}

/** @type {Record<string, string | undefined>} */
const optionalDependencies = {};
for (const build of builds) {
  const [, system, cpu, binary] = /^(\w+)-(\w+)=(.+)$/.exec(build) ?? [];
  if (!binary)
    throw new Error(`${build} is not PLATFORM=BINARY, such as linux-x64=target/dist/dsh-gateway`);
  const name = `dsh-gateway-${system}-${cpu}`;
  pack(
    { name, os: [system], cpu: [cpu] },
    binary,
    system === "win32" ? "dsh-gateway.exe" : "dsh-gateway",
  );
  optionalDependencies[name] = shared.version;
}
const launcher = {
  name: "dsh-gateway",
  type: "module",
  bin: { "dsh-gateway": "dsh-gateway.js" },
  optionalDependencies,
};
pack(launcher, path.join(import.meta.dirname, "dsh-gateway.js"), "dsh-gateway.js");
