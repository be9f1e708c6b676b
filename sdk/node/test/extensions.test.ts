import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type AgentOptions, createAgent, createThread, ExtensionError, type Plugin } from "pier-agent";
import { defineExtension, type ExtensionAPI } from "pier-agent/pi";
import { Type } from "typebox";
import { z } from "zod";
import { answerWith, call, childrenOf, HANG, lastResults, model, requests, script, until, url, write } from "./rig.ts";

type Extensions = NonNullable<NonNullable<AgentOptions["pi"]>["extensions"]>;

const agentWith = (...extensions: Extensions) => createAgent({ model, pi: { extensions } });

function addTool(pi: ExtensionAPI, name: string, answer: () => string): void {
  const execute = async () => ({ content: [{ type: "text" as const, text: answer() }], details: {} });
  pi.registerTool({ name, label: name, description: name, parameters: Type.Object({}), execute });
}

function shutdownCounter() {
  const counter = {
    count: 0,
    extension: defineExtension((pi) => {
      pi.on("session_shutdown", async () => {
        await setTimeout(30);
        counter.count++;
      });
    }),
  };
  return counter;
}

test("a hundred runs at once share the closure and nothing else", async () => {
  answerWith(({ results }) => results[1] ?? call("count"));
  let loads = 0;
  const agent = agentWith((pi) => {
    let [calls, prompt, session] = [0, "", ""];
    loads++;
    pi.on("before_agent_start", (event, context) => {
      [prompt, session] = ["prompt" in event ? event.prompt : "", context.sessionManager.getSessionId()];
      assert.equal(context.hasUI, false);
    });
    addTool(pi, "count", () => `${prompt} ${session} ${++calls}`);
  });
  const results = await Promise.all(Array.from({ length: 100 }, (_, number) => agent.run({ prompt: `p${number}` })));
  assert.deepEqual(
    results.map(({ text }) => text),
    results.map(({ sessionId }, number) => `p${number} ${sessionId} 2`),
  );
  assert.deepEqual([loads, childrenOf(process.pid).length], [100, 1]);
});

test("extensions load in order, wherever they run, and the last tool and provider win", async () => {
  const provider = (apiKey: string) =>
    ({ baseUrl: `${url}/v1`, apiKey, api: "openai-completions", models: [{ id: "m" }] }) as never;
  const inline = (name: string) =>
    defineExtension(async (pi) => {
      await setTimeout(name === "first" ? 20 : 0);
      addTool(pi, "which", () => name);
      pi.registerProvider("own", provider(`key-${name}`));
    });
  const tool =
    '{ name: "which", parameters: { type: "object" }, execute: () => ({ content: [{ type: "text", text: "file" }] }) }';
  const file = write("which.ts", `export default (pi: any) => pi.registerTool(${tool});`);
  for (const [winner, extensions] of Object.entries({
    last: [inline("first"), file, inline("middle"), inline("last")],
    file: [inline("last"), file],
  })) {
    script(call("which"), "Done");
    await createAgent({ model: "own/m", pi: { extensions } }).run({ prompt: "Go" });
    assert.deepEqual([lastResults(), requests[0]?.headers.authorization], [[winner], "Bearer key-last"]);
  }
});

test("a factory that throws, or a name that is taken, rejects before any request", async () => {
  script();
  const [cause, earlier] = [new Error("broken"), shutdownCounter()];
  const throwing = () => {
    throw cause;
  };
  for (const factory of [throwing, async () => throwing()]) {
    const failure = { name: "ExtensionError", message: /pi\.extensions\[1\].*broken/, cause };
    await assert.rejects(agentWith(earlier.extension, factory).run({ prompt: "Go" }), failure);
  }
  const tools = { own: { description: "", schema: z.object({}), execute() {} } };
  for (const name of ["bash", "own", "submitResult"]) {
    const extensions = [earlier.extension, (pi: ExtensionAPI) => addTool(pi, name, String)];
    const isCollision = (error: unknown) => error instanceof ExtensionError && error.message.includes(`"${name}"`);
    await assert.rejects(createAgent({ model, tools, pi: { extensions } }).run({ prompt: "Go" }), isCollision);
  }
  await assert.rejects(agentWith("missing.ts").run({ prompt: "Go" }), ExtensionError);
  assert.deepEqual([requests.length, earlier.count], [0, 5]);
});

test("session_shutdown is awaited once, after success, failure, an abort and the child's death", async () => {
  const counter = shutdownCounter();
  const agent = agentWith(counter.extension);
  const hang = async (stop: (abort: AbortController) => unknown, code: string) => {
    script(HANG);
    const abort = new AbortController();
    const running = agent.run({ prompt: "Go", signal: abort.signal });
    await until(() => requests.length);
    stop(abort);
    await assert.rejects(running, { name: "TurnError", code });
  };
  script("Done", 400);
  await agent.run({ prompt: "Go" });
  assert.equal(counter.count, 1);
  await assert.rejects(agent.run({ prompt: "Go" }), { code: "model_rejected" });
  assert.equal(counter.count, 2);
  await hang((abort) => abort.abort(), "cancelled");
  assert.equal(counter.count, 3);
  await hang(() => process.kill(childrenOf(process.pid)[0] as number, "SIGKILL"), "child_exited");
  assert.equal(counter.count, 4);
  script("Again");
  assert.deepEqual([(await agent.run({ prompt: "Go" })).text, counter.count], ["Again", 5]);
});

test("an abort ends a factory that never returns", async () => {
  const abort = new AbortController();
  const stuck = () => new Promise<void>(() => abort.abort());
  await assert.rejects(agentWith(stuck).run({ prompt: "Go", signal: abort.signal }), { code: "cancelled" });
});

test("the child's death in a blocking getter fails the run and not the program", async () => {
  script(call("die"));
  const dying = defineExtension((pi) =>
    addTool(pi, "die", () => {
      process.kill(childrenOf(process.pid)[0] as number, "SIGKILL");
      return pi.getActiveTools().join();
    }),
  );
  await assert.rejects(agentWith(dying).run({ prompt: "Go" }), { code: "child_exited", message: /SIGKILL/ });
});

test("hooks veto, Pi's helpers load on demand, state lasts in the thread, and a handler's error is a warning", async () => {
  script(call("bash", { command: "echo no" }), "One", "Two");
  const [seen, warnings, thread] = [[] as string[], [] as string[], createThread()];
  const agent = agentWith((pi: ExtensionAPI) => {
    pi.on("tool_call", () => ({ block: true, reason: "Not today" }));
    pi.on("agent_start", async (_, { sessionManager }) => {
      const visits = sessionManager.getEntries().filter(({ type }) => type === "custom").length;
      seen.push((await pi.exec("echo", [String(visits)])).stdout);
      pi.appendEntry("visit");
    });
    pi.on("agent_end", () => Promise.reject(new Error("oops")));
  });
  for (const prompt of ["one", "two"])
    await agent.run({ prompt, thread, events: { onWarning: ({ message }) => warnings.push(message) } });
  assert.deepEqual(
    [requests[1]?.results, seen, warnings],
    [["Not today"], ["0\n", "1\n"], ["agent_end: oops", "agent_end: oops"]],
  );
});

test("an extension given as a path can be confined", async () => {
  const [open, closed] = [write("open", "granted"), write("closed", "classified")];
  const source = `import { readFileSync } from "node:fs";
    const execute = (_, { path }) => ({ content: [{ type: "text", text: readFileSync(path, "utf8") }] });
    export default (pi) => pi.registerTool({ name: "cat", parameters: { type: "object" }, execute });`;
  script(call("cat", { path: open }), call("cat", { path: closed }), "Done");
  await agentWith({ path: write("cat/index.js", source), execution: "sandboxed", allow: [`read=${open}`] }).run({
    prompt: "Go",
  });
  assert.match(lastResults().join(), /^granted,EACCES/);
});

test("a service plugin lasts for its run", async () => {
  answerWith(({ results }) => results[0] ?? call("name"));
  const closed: string[] = [];
  const plugin =
    (text: string): Plugin =>
    (context) => {
      context.onClose(() => closed.push(text));
      const execute = async () => ({ output: [{ type: "text" as const, text }] });
      return { name: "names", tools: [{ name: "name", description: "", parameters: Type.Object({}), execute }] };
    };
  for (const name of ["a", "b"]) assert.equal((await agentWith(plugin(name)).run({ prompt: "Go" })).text, name);
  assert.deepEqual(closed, ["a", "b"]);
});
