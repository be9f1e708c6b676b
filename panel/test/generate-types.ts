// Writes the API's types from the OpenAPI document of the binary, so that `tsc` checks the panel against it.

import { writeFileSync } from "node:fs";
import openapiTS, { astToString } from "openapi-typescript";
import { startPier } from "./support/pier.ts";

const pier = await startPier();
try {
  const document = await (await fetch(`${pier.url}/api/openapi.json`)).text();
  const types = await openapiTS(document, { defaultNonNullable: false, emptyObjectsUnknown: true });
  writeFileSync(new URL("../src/api/schema.d.ts", import.meta.url), astToString(types));
} finally {
  await pier.stop();
}
