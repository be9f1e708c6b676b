// Whole programs, in a folder outside the checkout that has only what npm installed.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import {
  answerWith,
  call,
  childrenOf,
  home,
  isRunning,
  lastResults,
  model,
  requests,
  script,
  until,
  url,
  userEnv,
  write,
} from "./rig.ts";

const run = promisify(execFile);
const folder = join(home, "program");
const { PIER_BIN = "", NODE_TEST_CONTEXT: _, ...env } = process.env;

function node(words: string[], more: Record<string, string> = {}) {
  return run(process.execPath, words, { cwd: folder, env: { ...env, STAND_IN_URL: url, ...more }, timeout: 120_000 });
}

const program = (body: string) => [
  "--input-type=module",
  "-e",
  `import * as pier from "pier-agent"; const agent = pier.createAgent({ model: "${model}" }); ${body}`,
];

write("program/package.json", '{ "type": "module" }');
// It stands for the binary, whose debug build is slow to compress.
const launcher = write("launcher", `#!/bin/sh\nexec '${PIER_BIN}' "$@"\n`);
const platform = await run("../../../scripts/pack-platform", [home, launcher], { env: userEnv });
const packages = [
  userEnv.PIER_TEST_TARBALL as string,
  platform.stdout.trim(),
  resolve("fixtures/pi-claude-auth"),
  "zod@4.6.7",
];
await run("npm", ["install", "--prefer-offline", "--install-links", "--no-audit", ...packages], {
  cwd: folder,
  env: userEnv,
});
cpSync("out/sdk/node/test/examples", folder, { recursive: true });

test("a published extension supplies the login", async () => {
  const models = JSON.parse(readFileSync(join(home, ".pi/agent/models.json"), "utf8"));
  models.providers.anthropic = { baseUrl: url };
  write(".pi/agent/models.json", JSON.stringify(models));
  script("Hello from Claude");
  assert.equal((await node(["published.js"])).stdout, "Hello from Claude\n");
  assert.match(JSON.stringify(requests[0]?.headers), /borrowed-access-token/);
  assert.equal(JSON.parse(requests[0]?.body ?? "").model, "claude-sonnet-4-5");
});

test("an inline extension's tool and hook run, and the output is structured", async () => {
  const models = JSON.parse(readFileSync(join(home, ".pi/agent/models.json"), "utf8"));
  models.providers.openai = { api: "openai-completions", baseUrl: `${url}/v1`, models: [{ id: "gpt-5.1" }] };
  write(".pi/agent/models.json", JSON.stringify(models));
  answerWith(({ results: [summary] }) =>
    summary ? call("submitResult", { summary }) : call("record_finding", { finding: "a leak" }),
  );
  const { stdout } = await node(["inline.js"], { OPENAI_API_KEY: "key" });
  assert.equal(stdout, "tool: record_finding\ntool: submitResult\nrecorded: a leak\n");
});

test("an extension defines the provider of the agent's own model", async () => {
  script("Hello from the firm");
  assert.equal((await node(["provider.js"], { CORPORATE_AI_KEY: "firm-key" })).stdout, "Hello from the firm\n");
  assert.equal(requests[0]?.headers.authorization, "Bearer firm-key");
  await assert.rejects(node(["provider.js"]), /CredentialError: .*CORPORATE_AI_KEY/);
});

test("nothing outlives a program that is killed in the middle of a command", async () => {
  script(call("bash", { command: "sleep 600" }));
  const running = node(program('await pier.createSandbox(); await agent.run({ prompt: "Go" });'));
  const descendants = (pid?: number): number[] => childrenOf(pid).flatMap((child) => [child, ...descendants(child)]);
  // The child, the command, and the command's watcher.
  await until(() => descendants(running.child.pid).length >= 3);
  const processes = descendants(running.child.pid);
  running.child.kill("SIGKILL");
  await assert.rejects(running, { signal: "SIGKILL" });
  await until(() => !processes.some(isRunning));
  assert.deepEqual([readdirSync(home).filter((name) => name.startsWith("pier-sandbox-")), lastResults()], [[], []]);
});

test("an agent or a sandbox that the program has dropped is forgotten", async () => {
  const body = `const { existsSync } = await import("node:fs");
    const where = await pier.createSandbox().then((sandbox) => sandbox.exec("pwd"));
    while (existsSync(where.stdout.trim())) await new Promise((go) => setTimeout(go, 10)).then(gc);`;
  assert.equal((await node(["--expose-gc", ...program(body)])).stderr, "");
});

test("the binary comes from PIER_BIN, the platform package or the PATH, and a wrong one is named", async () => {
  answerWith(() => "Done");
  const greet = program(
    'console.log(await agent.run({ prompt: "Go" }).then(({ text }) => text, (error) => error.message))',
  );
  const wrong = write("wrong", "#!/bin/sh\nexit 7\n");
  chmodSync(wrong, 0o755);
  assert.match((await node(greet, { PIER_BIN: wrong })).stdout, /the pier process exited with code 7/);
  assert.match((await node(greet, { PIER_BIN: "nowhere" })).stdout, /PIER_BIN names nowhere/);
  await run("rm", ["-r", join(folder, `node_modules/pier-agent-${process.platform}-${process.arch}`)]);
  mkdirSync(join(home, "bin"));
  assert.match((await node(greet, { PATH: join(home, "bin") })).stdout, /install pier-agent-.*PIER_BIN.*PATH/);
  symlinkSync(PIER_BIN, join(home, "bin/pier"));
  assert.equal((await node(greet, { PATH: join(home, "bin") })).stdout, "Done\n");
});
