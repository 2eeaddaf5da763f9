#!/usr/bin/env node
// Runs the binary from the package that npm chose for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import os from "node:os";

const platform = `${process.platform}-${process.arch}`;

function findBinary() {
  const name = process.platform === "win32" ? "dsh-gateway.exe" : "dsh-gateway";
  try {
    return createRequire(import.meta.url).resolve(`dsh-gateway-${platform}/${name}`);
  } catch {
    console.error(
      `dsh-gateway: the package dsh-gateway-${platform} is not installed. Install it beside this one, or build with cargo.`,
    );
    return process.exit(1);
  }
}

const binary = findBinary();
const args = process.argv.slice(2);
// Where Node can step aside, signals and exit codes need no relay.
if (process.platform !== "win32") process.execve?.(binary, [binary, ...args], process.env);

const child = spawn(binary, args, { stdio: "inherit" });
// The terminal sends Ctrl-C to the binary too.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => child.kill());
child.on("exit", (code, signal) =>
  process.exit(code ?? 128 + os.constants.signals[signal ?? "SIGKILL"]),
);
