// `npm run records`: writes the types of the API's records afresh.
import fs from "node:fs";
import { RECORDS_FILE, declareRecords } from "./support/records.js";
import { Scope } from "./support/rig.js";

const scope = new Scope();
try {
  fs.writeFileSync(RECORDS_FILE, await declareRecords(scope));
} finally {
  await scope.close();
}
