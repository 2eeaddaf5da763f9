// A client of the API's event stream.
import http from "node:http";

/**
 * Opens the stream, and keeps reading it until the scope ends. `text` is all that has arrived, and
 * `events()` parses the events that are complete.
 */
export function openEventStream(scope, gateway, { query = "", headers } = {}) {
  const target = `/gateway/v1/events${query}`;
  return new Promise((resolve, reject) => {
    const options = { headers: { ...gateway.bearer, ...headers }, agent: false };
    const request = http.get(`${gateway.url}${target}`, options, (response) => {
      const stream = {
        target,
        status: response.statusCode,
        headers: response.headers,
        text: "",
        events() {
          const lines = stream.text.matchAll(/^data: (.*)\n/gm);
          return Array.from(lines, ([, json]) => JSON.parse(json));
        },
      };
      response.setEncoding("utf8").on("data", (chunk) => (stream.text += chunk));
      // The stream is cut when the gateway stops.
      response.on("error", () => {});
      resolve(stream);
    });
    request.on("error", reject);
    scope.defer(() => request.destroy());
  });
}

/** Asks for every notice that is kept, which is what an unknown `Last-Event-ID` gets. */
export async function replayNotices(scope, gateway) {
  const stream = await openEventStream(scope, gateway, { headers: { "last-event-id": "unknown" } });
  return () => stream.events().filter(({ id }) => id);
}
