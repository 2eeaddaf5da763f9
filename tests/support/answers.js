// Compares the API's answers with those that a release gave.
import assert from "node:assert/strict";

/** `actual` without the fields that the release did not have. Lists keep their length. */
function knownPart(actual, expected) {
  const isObject = (value) => typeof value === "object" && value !== null;
  if (!isObject(actual) || !isObject(expected)) return actual;
  if (Array.isArray(actual)) return actual.map((item, index) => knownPart(item, expected[index]));
  const fields = Object.keys(expected).map((key) => [key, knownPart(actual[key], expected[key])]);
  return Object.fromEntries(fields);
}

export function assertSame(actual, expected, what) {
  assert.deepEqual({ [what]: knownPart(actual, expected) }, { [what]: expected });
}

function comparable(route, answer) {
  if (route.endsWith("/events"))
    return answer
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  // The day on which prices were checked belongs to the build, not to the ledger.
  return route.startsWith("usage") ? { total: answer.total, groups: answer.groups } : answer;
}

export async function assertSameAnswers(gateway, routes) {
  for (const [route, expected] of Object.entries(routes)) {
    assertSame(comparable(route, await gateway.api(route)), comparable(route, expected), route);
  }
}
