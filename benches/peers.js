// nginx and Caddy in front of a dsh, with compression on, as a user would set them up instead.
import fs from "node:fs";
import path from "node:path";
import { RIG, freePort } from "../tests/support/rig.js";
import { listening, startNginx } from "../tests/support/tls.js";

/** Returns the address of each. dsh refuses any Host and Origin but its own. */
export async function compressingProxies(scope, dshPort) {
  const [nginxPort, caddyPort, dsh] = [await freePort(), await freePort(), `127.0.0.1:${dshPort}`];
  await startNginx(
    scope,
    nginxPort,
    `gzip on; gzip_proxied any; gzip_comp_level 5;
    gzip_types text/css text/javascript application/javascript application/json image/svg+xml;
    map $http_upgrade $upgrading { default upgrade; "" ""; }
    server { listen 127.0.0.1:${nginxPort}; location / { proxy_pass http://${dsh}; proxy_http_version 1.1; proxy_max_temp_file_size 0;
      proxy_set_header Origin http://${dsh}; proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $upgrading; } }`,
  );

  const folder = scope.folder();
  const site = `http://127.0.0.1:${caddyPort} {\nbind 127.0.0.1\nencode zstd gzip\nreverse_proxy ${dsh} {\nheader_up Host ${dsh}\nheader_up Origin http://${dsh}\n}\n}`;
  fs.writeFileSync(path.join(folder, "Caddyfile"), `{\nadmin off\n}\n${site}`);
  const caddy = scope.spawn(path.join(RIG, "servers/bin/caddy"), ["run"], {
    cwd: folder,
    env: { HOME: folder },
  });
  await listening(caddyPort, () => caddy.err);
  return { nginx: `http://127.0.0.1:${nginxPort}/`, Caddy: `http://127.0.0.1:${caddyPort}/` };
}
