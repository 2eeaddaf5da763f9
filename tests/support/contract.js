// Holds every response of the API to the gateway's own OpenAPI document.
import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";
import { openEventStream } from "./events.js";

const API_PATH = /^\/(gateway\/(v1|metrics)|webui\/health)/;

/**
 * From now on each `gateway.request` is checked. An operation counts as exercised only once a
 * successful reply to it has passed the checks, and a test has no other way to tick one off.
 */
export async function holdToContract(gateway) {
  const document = await gateway.api("openapi.json");
  // A field that the document does not know is a breach too.
  for (const schema of Object.values(document.components.schemas)) {
    if (schema.properties) schema.additionalProperties = false;
  }
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const documented = Object.entries(document.paths).flatMap(([path, operations]) =>
    Object.keys(operations).map((method) => `${method} ${path}`),
  );
  const exercised = new Set();

  function conforms(schema, value, what) {
    const isValid = ajv.validate({ ...schema, components: document.components }, value);
    assert.ok(isValid, `${what}: ${ajv.errorsText()}`);
  }

  function documentedPath({ pathname }) {
    const pattern = (template) => new RegExp(`^${template.replace(/{\w+}/g, "[^/]+")}$`);
    return Object.keys(document.paths).find((template) => pattern(template).test(pathname));
  }

  function checkReply(operation, reply, what) {
    const response = operation.responses[reply.status < 300 ? reply.status : "default"];
    assert.ok(response, `${what}: the status ${reply.status} is not in the document`);
    if (reply.status === 204) return;
    const mediaType = reply.headers["content-type"].split(";")[0];
    const content = response.content?.[mediaType];
    assert.ok(content, `${what}: ${mediaType} is not in the document`);
    conforms(content.schema, reply.json ?? reply.text, what);
  }

  /** `headerNames` are those that the operation itself reads, unlike a credential. */
  function check(method, target, { body, headerNames = [] }, reply) {
    const url = new URL(target, gateway.url);
    if (!API_PATH.test(url.pathname)) return;
    const what = `${method} ${target}`;
    const path = documentedPath(url);
    const operation =
      document.paths[path]?.[method] ?? assert.fail(`${what} is not in the document`);
    checkReply(operation, reply, what);
    if (reply.status >= 300) return;

    const parameters = operation.parameters ?? [];
    for (const name of url.searchParams.keys()) {
      assert.ok(
        parameters.some((parameter) => parameter.name === name),
        `${what}: ${name}`,
      );
    }
    for (const name of headerNames) {
      const isNamed = (parameter) => parameter.name.toLowerCase() === name;
      assert.ok(parameters.some(isNamed), `${what}: ${name}`);
    }
    if (operation.requestBody && (body || operation.requestBody.required)) {
      conforms(
        operation.requestBody.content["application/json"].schema,
        body,
        `the body of ${what}`,
      );
    }
    exercised.add(`${method} ${path}`);
  }

  const request = gateway.request.bind(gateway);
  gateway.request = async (target, options = {}) => {
    const reply = await request(target, options);
    const method = options.method ?? (options.body === undefined ? "GET" : "POST");
    check(method.toLowerCase(), target, options, reply);
    return reply;
  };

  return {
    documented: () => documented.toSorted(),
    exercised: () => [...exercised].sort(),
    conforms: (name, value) => conforms({ $ref: `#/components/schemas/${name}` }, value, name),

    /** The event stream never ends, so `gateway.request` cannot read it. */
    async openEventStream(scope, { query, headers = {} }) {
      const stream = await openEventStream(scope, gateway, { query, headers });
      check("get", stream.target, { headerNames: Object.keys(headers) }, stream);
      return stream;
    },
  };
}
