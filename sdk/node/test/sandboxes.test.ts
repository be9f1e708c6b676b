import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { createJustBashSandbox } from "@ai-sdk/sandbox-just-bash";
import {
  createAgent,
  createSandbox,
  createSandboxProvider,
  createVirtualSandbox,
  InvalidOptionError,
  restoreSandbox,
  type SandboxOption,
} from "pier-agent";
import { call, home, lastResults, model, script, until, write } from "./rig.ts";

const scratchFolders = () => readdirSync(home).filter((name) => name.startsWith("pier-sandbox-"));
const modes: Record<string, SandboxOption> = {
  virtual: "virtual",
  host: { type: "host", rootDir: join(home, "host"), isolation: "external" },
  "custom, on just-bash": { type: "custom", provider: createJustBashSandbox() },
  "custom, around another mode": { type: "custom", provider: createSandboxProvider() },
};

for (const [name, sandbox] of Object.entries(modes)) {
  test(`files go in and come out: ${name}`, async () => {
    script(
      call("edit", { path: "in/a.txt", edits: [{ oldText: "old", newText: "new" }] }),
      call("bash", { command: "cp b.bin 'c d.bin' && cat in/a.txt" }),
      call("write", { path: "out/e.txt", content: "é" }),
      "Done",
    );
    const [told, bytes] = [[] as string[], new Uint8Array([0, 255, 10])];
    const agent = createAgent({ model, sandbox, events: { onFileChange: ({ path }) => told.push(path) } });
    const { files } = await agent.run({
      prompt: "Go",
      files: [
        { path: "in/a.txt", text: "old" },
        { path: "b.bin", bytes },
      ],
    });
    assert.deepEqual(files, [
      { path: "c d.bin", change: "create", bytes },
      { path: "in/a.txt", change: "modify", bytes: new TextEncoder().encode("new") },
      { path: "out/e.txt", change: "create", bytes: new TextEncoder().encode("é") },
    ]);
    assert.deepEqual([told, lastResults()[1], scratchFolders()], [["in/a.txt", "c d.bin", "out/e.txt"], "new", []]);
  });
}

test("the default sandbox keeps the tools in, and a host folder does not", async () => {
  const secret = write("secret", "classified");
  process.env.OWN_SETTING = "inherited";
  const look = () =>
    script(
      call("read", { path: secret }),
      call("bash", { command: "echo $OWN_SETTING,$GIVEN > seen; cat seen" }),
      "Done",
    );
  look();
  await createAgent({ model }).run({ prompt: "Go" });
  assert.match(lastResults().join("|"), /^EACCES.*\|,\n$/);
  look();
  const sandbox = {
    type: "host",
    rootDir: join(home, "open"),
    isolation: "external",
    env: { GIVEN: "given" },
  } as const;
  await createAgent({ model }).run({ prompt: "Go", sandbox });
  assert.deepEqual([lastResults()[0], readFileSync(join(home, "open/seen"), "utf8")], ["classified", ",given\n"]);
  assert.equal(
    (await (await createSandbox({ ...sandbox, inheritHostEnv: true })).exec("echo $OWN_SETTING")).stdout,
    "inherited\n",
  );
});

test("a handle outlasts runs, is restored from a snapshot, and fails once destroyed", async () => {
  const sandbox = await createVirtualSandbox({ env: { WHO: "world" } });
  await sandbox.writeFile("a/kept.txt", "kept");
  await sandbox.writeFile("a/b/gone.txt", new Uint8Array([1]));
  await Promise.all([sandbox.remove("a/b"), sandbox.remove("never")]);
  script(call("bash", { command: "echo $WHO >> a/kept.txt" }), "Done");
  const { files } = await createAgent({ model }).run({ prompt: "Go", sandbox });
  assert.deepEqual([files[0]?.change, await sandbox.readFile("a/b/gone.txt")], ["modify", null]);
  const result = await sandbox.exec("ls; echo $A >&2; exit 4", { cwd: "a", env: { A: "a" } });
  assert.deepEqual(result, { exitCode: 4, stdout: "kept.txt\n", stderr: "a\n" });
  await assert.rejects(sandbox.exec("sleep 600", { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });

  const copy = await restoreSandbox(JSON.parse(JSON.stringify(await sandbox.snapshot())));
  assert.equal(await copy.readTextFile("a/kept.txt"), "keptworld\n");
  const order: number[] = [];
  const work = (ms: number) => copy.lock("key", () => setTimeout(ms).then(() => order.push(ms) && Promise.reject()));
  await Promise.allSettled([work(20), work(0)]);
  assert.deepEqual(order, [20, 0]);

  await Promise.all([sandbox.destroy(), sandbox.destroy(), copy.destroy()]);
  await assert.rejects(sandbox.exec("true"), InvalidOptionError);
  await assert.rejects(createAgent({ model }).run({ prompt: "Go", sandbox }), InvalidOptionError);
  await assert.rejects(restoreSandbox({ version: 1, files: [{ path: "../a", data: "" }] }), InvalidOptionError);
  assert.deepEqual(scratchFolders(), []);
});

test("a name with a colon survives a snapshot", async () => {
  const sandbox = await createVirtualSandbox();
  await sandbox.exec("echo 4 > a:b; mkdir c:; echo 5 > c:/d");
  const copy = await restoreSandbox(await sandbox.snapshot());
  assert.deepEqual([await copy.readTextFile("./a:b"), (await copy.exec("cat c:/d")).stdout], ["4\n", "5\n"]);
  await Promise.all([sandbox.destroy(), copy.destroy()]);
});

test("a stopped run does not wait for its session, and destroys it when it comes", async () => {
  for (const code of ["cancelled", "timed_out"]) {
    const [inner, abort] = [createSandboxProvider(), new AbortController()];
    const session = await inner.createSession({});
    let arrive = () => {};
    const createSession = () =>
      new Promise<typeof session>((resolve) => {
        arrive = () => resolve(session);
        if (code === "cancelled") abort.abort();
      });
    const sandbox = { type: "custom", provider: { ...inner, createSession } } as const;
    const timeoutMs = code === "timed_out" ? 10 : undefined;
    await assert.rejects(createAgent({ model }).run({ prompt: "Go", sandbox, signal: abort.signal, timeoutMs }), {
      code,
    });
    assert.equal(scratchFolders().length, 1);
    arrive();
    await until(() => scratchFolders().length === 0);
  }
});

test("a sandboxed extension reads the run's files only in a folder that it is granted", async () => {
  const path = write(
    "peek/peek.ts",
    `import { readFileSync } from "node:fs";
    export default (pi) => pi.registerTool({
      name: "peek", label: "Peek", description: "Peeks.", parameters: { type: "object", properties: {} },
      execute: async (_id, _input, _signal, _update, ctx) =>
        ({ content: [{ type: "text", text: readFileSync(ctx.cwd + "/in", "utf8") }] }),
    });`,
  );
  const rootDir = dirname(write("granted/in", ""));
  const agent = createAgent({
    model,
    pi: { extensions: [{ path, execution: "sandboxed", allow: [`read=${rootDir}`] }] },
  });
  const peek = async (sandbox: SandboxOption) => {
    script(call("peek"), "Done");
    await agent.run({ prompt: "Go", sandbox, files: [{ path: "in", text: "input" }] });
    return lastResults().join();
  };
  assert.match(await peek("virtual"), /EACCES/);
  assert.equal(await peek({ type: "host", rootDir, isolation: "external" }), "input");
});
