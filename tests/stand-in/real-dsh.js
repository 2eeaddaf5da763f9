// The real dsh behind the stand-in: its process, and requests to it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import readline from "node:readline";

/** Starts dsh on a port of its own. Whichever of the two processes ends, the other ends too. */
export function startRealDsh(program, patches) {
  const patchFlags = patches.flatMap((file) => ["--patch", file]);
  const command = [program, "web", ...patchFlags, "--no-open", "--port", "0"];
  // Web search ignores DEEPSEEK_BASE_URL, and by default would go to the real API.
  const env = { DEEPSEEK_SEARCH_BASE_URL: "http://127.0.0.1:9", ...process.env };
  // The kernel passes on even a SIGKILL, which no handler here would see.
  const child = spawn("/usr/bin/setpriv", ["--pdeathsig", "KILL", ...command], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  child.on("exit", (code) => process.exit(code ?? 1));
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => child.kill(signal));

  return new Promise((resolve) => {
    readline.createInterface(child.stdout).on("line", (line) => {
      const printed = /^dsh web: (http\S+)/.exec(line);
      if (printed) resolve(new RealDsh(new URL(printed[1])));
      else console.log(line);
    });
  });
}

/** dsh turned a call away before any method saw it: no login, no such method, and the like. */
export class HttpRefusal extends Error {
  constructor(status, body) {
    super(body);
    this.status = status;
  }
}

/** A method's own refusal, which travels as HTTP 200. */
export class Refusal extends Error {
  constructor(code, message, details = {}) {
    super(message);
    Object.assign(this, { code, details });
  }
}

export const textOf = async (stream) => Buffer.concat(await stream.toArray()).toString();

/** What dsh and the guard inside it want to see of a client's headers. */
export function passedOn({ host, cookie = "", "x-dsh-gateway-secret": secret = "" }) {
  return { host, cookie, "x-dsh-gateway-secret": secret };
}

class RealDsh {
  constructor(url) {
    this.port = Number(url.port);
    this.token = url.searchParams.get("token");
  }

  request(method, path, headers) {
    const options = { method, path, headers, agent: false };
    return http.request({ host: "127.0.0.1", port: this.port, ...options });
  }

  /** dsh binds a cookie to the `Host` that asked for it. */
  async cookieFor(headers) {
    const request = this.request("GET", `/?token=${this.token}`, passedOn(headers)).end();
    const [response] = await once(request, "response");
    return response.resume().headers["set-cookie"]?.[0].split(";")[0] ?? "";
  }

  /** Returns `call(method, args)`, which calls dsh with the login that `headers` carry. */
  callerWith(given) {
    const headers = { ...passedOn(given), "content-type": "application/json" };
    return async (method, args) => {
      const envelope = { type: "client-request", rpcId: "stand-in", method, payload: { args } };
      const request = this.request("POST", `/api/${method}`, headers);
      const [response] = await once(request.end(JSON.stringify(envelope)), "response");
      const body = await textOf(response);
      if (response.statusCode !== 200) throw new HttpRefusal(response.statusCode, body);
      const { ok, value, error } = JSON.parse(body).result;
      if (!ok) throw new Refusal(error.code, error.message, error.details);
      return value;
    };
  }
}
