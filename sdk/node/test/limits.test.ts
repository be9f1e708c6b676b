import assert from "node:assert/strict";
import { test } from "node:test";
import { createAgent } from "pier-agent";
import { call, lastResults, model, script } from "./rig.ts";

const MIB = 2 ** 20;

test("32 MiB of files go in, and 128 MiB come out", async () => {
  script(call("bash", { command: "wc -c < in; truncate -s 64M a b; echo > c" }), "Done");
  // As JSON, each of these characters would take six bytes.
  const input = { path: "in", text: "\u0001".repeat(32 * MIB) };
  const { files } = await createAgent({ model }).run({ prompt: "Go", files: [input] });
  assert.deepEqual(lastResults(), [`${32 * MIB}\n`]);
  assert.deepEqual(
    files.map(({ path, bytes }) => [path, bytes.length]),
    [
      ["a", 64 * MIB],
      ["b", 64 * MIB],
    ],
  );
});
