// Hana gives a runtime a false home and few variables. dsh's tools need the user's own, for git,
// ssh and the like.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const USUAL_PATH = [
  "/opt/homebrew/bin",
  "/usr/local/bin",
  "/usr/bin",
  "/bin",
  "/usr/sbin",
  "/sbin",
];

/** @param {string} dataDir The false home is in it. */
export function restoreUserEnvironment(dataDir) {
  const { env } = process;
  for (const [name, value] of Object.entries(env)) {
    if (value?.startsWith(path.join(dataDir, ".runtime-tmp"))) delete env[name];
  }
  const home = os.userInfo().homedir;
  env.HOME = home;
  let usual = [path.join(home, ".local/bin"), path.join(home, ".cargo/bin"), ...USUAL_PATH];
  if (process.platform === "win32") {
    env.USERPROFILE = home;
    env.APPDATA ??= path.join(home, "AppData/Roaming");
    env.LOCALAPPDATA ??= path.join(home, "AppData/Local");
    env.TEMP ??= path.join(env.LOCALAPPDATA, "Temp");
    env.TMP ??= env.TEMP;
    const system = path.join(env.SystemRoot ?? "C:/Windows", "System32");
    usual = [
      system,
      path.join(system, "WindowsPowerShell/v1.0"),
      path.join(env.ProgramFiles ?? "C:/Program Files", "Git/cmd"),
    ];
  }
  const given = env.PATH?.split(path.delimiter) ?? [];
  env.PATH = [...new Set([...given, ...usual.filter(fs.existsSync)])]
    .filter(Boolean)
    .join(path.delimiter);
}
