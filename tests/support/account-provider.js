// A stand-in for DeepSeek's account service, as far as signing in goes.
import http from "node:http";

/** Its `url` is at `localhost`, which to a browser is another site than 127.0.0.1. */
export async function accountProvider(scope) {
  const server = http.createServer(async (request, response) => {
    const body = String(Buffer.concat(await request.toArray()));
    const show = (html) => response.setHeader("content-type", "text/html").end(html);
    const answer = (data) => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ code: 0, data: { biz_code: 0, biz_data: data } }));
    };
    switch (new URL(request.url, server.url).pathname) {
      case "/auth-api/v0/dsh/auth_init": {
        const { redirect_uri: address, state } = JSON.parse(body);
        server.callback = `${address}?${new URLSearchParams({ code: "granted", state })}`;
        const page = `${server.url}/dsh/authorize`;
        return answer({ authorize_url: page, authorize_id: "1", expires_in: 600 });
      }
      case "/dsh/authorize":
        return show(`<form method="post" action="/agree"><button>Agree</button></form>`);
      case "/agree":
        return response.writeHead(302, { location: server.callback }).end();
      case "/auth-api/v0/dsh/auth_exchange":
        return answer({ token: "scripted", authorized_url: `${server.url}/dsh/authorized` });
      case "/dsh/authorized":
        return show("Signed in");
      default:
        return response.writeHead(404).end();
    }
  });
  await scope.listen(server);
  return Object.assign(server, { url: `http://localhost:${server.port}` });
}
