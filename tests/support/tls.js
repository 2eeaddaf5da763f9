// Certificates, and real front proxies run from the configs in the docs.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { RIG, ROOT, until } from "./rig.js";

export function certificate(scope, name, folder = scope.folder()) {
  const [cert, key] = [path.join(folder, "fullchain.pem"), path.join(folder, "privkey.pem")];
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30 -subj /CN=test -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:${name}`;
  execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], {
    stdio: "ignore",
  });
  return { cert, key, folder };
}

export function listening(port, what) {
  const accepts = (resolve) => {
    const socket = net
      .connect(port, "127.0.0.1", () => resolve(socket.destroy()))
      .on("error", () => resolve(false));
  };
  return until(() => new Promise(accepts), what);
}

const documented = (language) =>
  new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``).exec(
    fs.readFileSync(path.join(ROOT, "docs/remote.md"), "utf8"),
  )[1];

/** Runs nginx with `http` as the body of its http block. */
export async function startNginx(scope, port, http) {
  const folder = scope.folder();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    .map((name) => `${name}_temp_path ${folder};`)
    .join("");
  const config = `daemon off; master_process off; pid ${folder}/pid; events { worker_connections 4096; } http { access_log off; ${temporary} ${http} }`;
  fs.writeFileSync(path.join(folder, "nginx.conf"), config);
  const nginx = scope.spawn("nginx", ["-e", "stderr", "-c", path.join(folder, "nginx.conf")]);
  await listening(port, () => nginx.err);
  return nginx;
}

/**
 * Each serves `https://gw.test:port` in front of a gateway. Only names, ports and file paths differ
 * from the docs.
 */
export const FRONT_PROXIES = {
  nginx(scope, port, gatewayPort) {
    const server = documented("nginx")
      .replace("443", `127.0.0.1:${port}`)
      .replace("dsh.example.com", "gw.test")
      .replace("3090", gatewayPort);
    return startNginx(
      scope,
      port,
      server.replaceAll("/etc/ssl/dsh", certificate(scope, "gw.test").folder),
    );
  },
  async Caddy(scope, port, gatewayPort) {
    const { cert, key, folder } = certificate(scope, "gw.test");
    const site = documented("caddyfile")
      .replace("3090", gatewayPort)
      .replace("dsh.example.com {", `gw.test:${port} {\nbind 127.0.0.1\ntls ${cert} ${key}`);
    fs.writeFileSync(
      path.join(folder, "Caddyfile"),
      `{\nadmin off\nauto_https disable_redirects\n}\n${site}`,
    );
    const caddy = scope.spawn(path.join(RIG, "servers/bin/caddy"), ["run"], {
      cwd: folder,
      env: { HOME: folder },
    });
    await listening(port, () => caddy.err);
  },
};
