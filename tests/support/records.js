// The types of the API's records, made from the built gateway's OpenAPI document.
import http from "node:http";
import path from "node:path";
import { compile } from "json-schema-to-typescript";
import { format, resolveConfig } from "prettier";
import { Gateway } from "./gateway.js";
import { ROOT } from "./rig.js";

export const RECORDS_FILE = path.join(ROOT, "pages/shared/records.d.ts");

const BANNER = "// Made from the gateway's OpenAPI document by `npm run records`. Do not edit.";

/**
 * The compiler names what it finds under `$defs`, and makes a second type of a reference that has a
 * description beside it.
 */
function forCompiler(_, schema) {
  if (typeof schema?.$ref !== "string") return schema;
  const { $ref, ...rest } = schema;
  return { ...rest, allOf: [{ $ref: $ref.replace("#/components/schemas/", "#/$defs/") }] };
}

export async function declareRecords(scope) {
  const noDsh = await scope.listen(http.createServer((_, reply) => reply.writeHead(503).end()));
  const gateway = await Gateway.attached(scope, noDsh.url);
  const { components } = await gateway.api("openapi.json");
  const $defs = JSON.parse(JSON.stringify(components.schemas), forCompiler);
  const modular = await compile({ type: "object", $defs }, "Records", {
    bannerComment: BANNER,
    additionalProperties: false,
    unreachableDefinitions: true,
    format: false,
  });
  const global = modular
    // The root is only there to hold the definitions.
    .replace(/^export interface Records \{\s*\}\n/m, "")
    .replaceAll(/^ \* *\n(?= \* This interface was)|^ \* (This interface was|via the `).*\n/gm, "")
    .replaceAll(/^\/\*\*\n \*\/\n/gm, "")
    .replaceAll(/^export /gm, "");
  return format(global, { ...(await resolveConfig(RECORDS_FILE)), filepath: RECORDS_FILE });
}
