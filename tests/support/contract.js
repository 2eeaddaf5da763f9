// Holds every response of the API to the gateway's own OpenAPI document.
import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";

/** From now on, each `gateway.call` is checked. Returns the documented operations that have not yet succeeded. */
export async function holdToContract(gateway) {
  const document = await gateway.api("openapi.json");
  // A field that the document does not know is a breach too.
  for (const schema of Object.values(document.components.schemas)) if (schema.properties) schema.additionalProperties = false;
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const conforms = (schema, value, what) => {
    assert.ok(ajv.validate({ ...schema, components: document.components }, value), `${what}: ${ajv.errorsText()}`);
  };
  const unused = new Set(Object.entries(document.paths).flatMap(([path, methods]) => Object.keys(methods).map((it) => `${it} ${path}`)));

  const request = gateway.request.bind(gateway);
  gateway.request = async (target, options = {}) => {
    const reply = await request(target, options);
    const [method, url] = [(options.method ?? (options.body === undefined ? "GET" : "POST")).toLowerCase(), new URL(target, gateway.url)];
    if (!/^\/(gateway\/(v1|metrics)|webui\/health)/.test(url.pathname)) return reply;
    const path = Object.keys(document.paths).find((it) => new RegExp(`^${it.replace(/{\w+}/g, "[^/]+")}$`).test(url.pathname));
    const operation = document.paths[path]?.[method] ?? assert.fail(`${method} ${target} is not in the document`);
    const response = operation.responses[reply.status < 300 ? reply.status : "default"];
    if (reply.status !== 204) conforms(response.content[reply.headers["content-type"].split(";")[0]].schema, reply.json ?? reply.text, target);
    if (reply.status >= 300) return reply;
    for (const name of url.searchParams.keys()) assert.ok(operation.parameters.some((it) => it.name === name), `${target}: ${name}`);
    if (operation.requestBody) conforms(operation.requestBody.content["application/json"].schema, options.body, `the body of ${target}`);
    unused.delete(`${method} ${path}`);
    return reply;
  };
  return { unused, conforms: (name, value) => conforms({ $ref: `#/components/schemas/${name}` }, value, name) };
}
