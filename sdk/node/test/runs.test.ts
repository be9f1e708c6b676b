import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import {
  createAgent,
  createThread,
  IncompleteResultError,
  InvalidOptionError,
  RuncellError,
  TurnError,
  threadFromJSON,
  toolContent,
} from "pier-agent";
import * as v from "valibot";
import { z } from "zod";
import * as mini from "zod/mini";
import { answerWith, call, HANG, lastResults, model, requests, script, until } from "./rig.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("tools get typed input, and the model reads their values and errors", async () => {
  script(call("add", { a: 1, b: 2 }), call("add", { a: 1, b: 0 }), call("add", { a: 1, b: 13 }), call("look"), "Done");
  const heard: unknown[] = [];
  const picture = toolContent([{ type: "image", data: Buffer.from(PIXEL, "base64"), mediaType: "image/png" }]);
  const agent = createAgent({
    model,
    systemPrompt: "Be brief.",
    tools: {
      add: {
        description: "Adds.",
        schema: z.object({ a: z.number(), b: z.number().refine((b) => b !== 13, "unlucky") }),
        execute: async ({ a, b }) => (b === 0 ? Promise.reject(new Error("no zeros")) : { sum: a.valueOf() + b }),
      },
      look: { description: "Looks.", schema: v.object({}), execute: () => picture },
    },
    events: { onToolResult: ({ output }) => heard.push(output), onText: () => Promise.reject(new Error("ignored")) },
  });
  const result = await agent.run({
    prompt: "Go",
    sessionId: "s1",
    events: { onFinish: (finish) => heard.push(finish) },
  });

  const invalid = "The input is invalid:\n- b: unlucky";
  assert.deepEqual(requests[3]?.results, ['{"sum":3}', "no zeros", invalid]);
  assert.deepEqual(heard, [{ sum: 3 }, "no zeros", invalid, picture, { sessionId: "s1", finishReason: "stop" }]);
  assert.ok(requests[4]?.body.includes(PIXEL) && requests[0]?.body.includes("Be brief."));
  const { usage, ...rest } = result;
  assert.deepEqual(rest, { data: undefined, text: "Done", files: [], finishReason: "stop", sessionId: "s1" });
  assert.deepEqual([usage.input, usage.cost.total > 0], [5000, true]);
});

test("structured output is the validator's, after a misfit and a repair", async () => {
  const submit = (email: string) => call("submitResult", { email, when: "2027-01-01" });
  script(submit("taken@example.com"), "Hm. ", submit("new@example.com"));
  const email = z.email().refine(async (address) => !address.startsWith("taken"), "is taken");
  const schema = z.object({ email, when: z.string().transform((day) => new Date(day)) });
  const heard: string[] = [];
  const events = Object.fromEntries(
    ["onToolCall", "onRepair", "onFinish"].map((name) => [name, () => heard.push(name)]),
  );
  const { data, text } = await createAgent({ model, events }).run({ prompt: "Go", schema });
  assert.deepEqual([data.when.getUTCFullYear(), data.email, text], [2027, "new@example.com", "Hm. "]);
  assert.match(requests[1]?.results[0] ?? "", /- email: is taken/);
  assert.deepEqual(heard, ["onFinish", "onRepair", "onFinish"]);
});

test("the validator alone judges what the model sent", async () => {
  const schema = z.object({ n: z.number(), s: z.string().regex(/^abc$/i), fallback: z.number().catch(7) });
  const [misfit, fit] = [
    { n: null, s: "abc", fallback: 1 },
    { n: 1, s: "ABC", fallback: "many" },
  ];
  script(...["take", "submitResult"].flatMap((name) => [call(name, misfit), call(name, fit)]));
  const taken: unknown[] = [];
  const take = { description: "Takes.", schema, execute: (input: unknown) => taken.push(input) };
  const { data } = await createAgent({ model, tools: { take } }).run({ prompt: "Go", schema });
  const expected = { n: 1, s: "ABC", fallback: 7 };
  assert.deepEqual([data, taken], [expected, [expected]]);
  assert.match(lastResults().join("|"), /^The input is invalid:\n- n: .*null\|1\|The result is invalid:\n- n: .*null$/);
});

test("any validator will do, and repairs run out", async () => {
  const agent = createAgent({ model, maxRepairs: 0 });
  const shown = () => Object.keys(requests[0]?.tools.at(-1)?.parameters.properties ?? {});
  script(call("submitResult", { n: "1" }), call("submitResult", { n: 1 }));
  assert.deepEqual(
    [(await agent.run({ prompt: "Go", schema: v.object({ n: v.number() }) })).data, shown()],
    [{ n: 1 }, []],
  );
  script(call("submitResult", { n: 2 }));
  assert.deepEqual(
    [(await agent.run({ prompt: "Go", schema: mini.object({ n: mini.number() }) })).data, shown()],
    [{ n: 2 }, ["n"]],
  );
  script(call("submitResult", { value: ["a"] }));
  assert.deepEqual((await agent.run({ prompt: "Go", schema: z.array(z.string()) })).data, ["a"]);
  script("No.");
  await assert.rejects(agent.run({ prompt: "Go", schema: z.object({}) }), IncompleteResultError);
});

test("a stream gives the text, and only its result rejects", async () => {
  const read = async (pieces: AsyncIterable<string>) => {
    let text = "";
    for await (const piece of pieces) text += piece;
    return text;
  };
  script("Hello 🌍", 400);
  const errors: unknown[] = [];
  const agent = createAgent({ model, events: { onError: (error) => errors.push(error) } });
  const good = agent.stream({ prompt: "Go" });
  assert.deepEqual([await read(good.textStream), (await good.result).text], ["Hello 🌍", "Hello 🌍"]);
  const bad = agent.stream({ prompt: "Go" });
  assert.equal(await read(bad.textStream), "");
  await assert.rejects(bad.result, (error) => error === errors[0] && error instanceof TurnError && "cause" in error);
});

test("a thread keeps what succeeded, and survives JSON", async () => {
  script(call("bash", { command: "echo remembered" }), "One", 400, "Two", "Three");
  const [agent, thread] = [createAgent({ model }), createThread({ id: "t" })];
  const first = agent.run({ prompt: "one", thread });
  await assert.rejects(agent.run({ prompt: "rival", thread }), /has a run under way/);
  await first;
  await assert.rejects(agent.run({ prompt: "lost", thread }), TurnError);
  const [restored, { continuation, ...bare }] = [threadFromJSON(JSON.parse(JSON.stringify(thread))), thread.toJSON()];
  await createAgent({ model }).run({ prompt: "two", thread: restored });
  assert.deepEqual(requests[3]?.prompts, ["one", "two"]);
  assert.match(requests[3]?.body ?? "", /"remembered\\n"/);
  assert.deepEqual(
    restored.messages.map(({ content }) => content),
    ["one", "One", "two", "Two"],
  );
  assert.deepEqual([thread.messages.length, thread.clone().id, continuation?.engine], [2, "t", "pier"]);

  await agent.run({
    prompt: "three",
    thread: threadFromJSON({ ...bare, continuation: { engine: "pi", journalGz: "" } }),
  });
  assert.match(requests[4]?.prompts[0] ?? "", /<user>\none\n<\/user>\n<agent>\nOne\n<\/agent>\n\nthree$/);
});

test("an abort reaches the tool, and limits have codes", async () => {
  const stop = new AbortController();
  let wasAborted = false;
  const execute = (_: unknown, { signal }: { signal: AbortSignal }) =>
    new Promise(() => {
      signal.addEventListener("abort", () => (wasAborted = true));
      stop.abort("enough");
    });
  const agent = createAgent({ model, tools: { wait: { description: "Waits.", schema: z.object({}), execute } } });
  script(call("wait"), HANG);
  const stopped = { name: "TurnError", code: "cancelled", cause: "enough" };
  await assert.rejects(agent.run({ prompt: "Go", signal: stop.signal }), stopped);
  await assert.rejects(agent.run({ prompt: "Go", signal: stop.signal }), stopped);
  await until(() => wasAborted);
  await assert.rejects(agent.run({ prompt: "Go", timeoutMs: 50 }), { code: "timed_out" });
  answerWith(() => call("missing"));
  await assert.rejects(agent.run({ prompt: "Go", maxRequests: 2 }), {
    code: "request_limit_reached",
    message: /\(maxRequests\)$/,
  });
  await assert.rejects(agent.run({ prompt: "Go", budgetUsd: 0 }), {
    code: "run_budget_exceeded",
    message: /\(budgetUsd\)/,
  });
});

test("a tool runs in the asynchronous context of its own run", async () => {
  answerWith(({ results }) => results[0] ?? call("who"));
  const user = new AsyncLocalStorage<string>();
  const agent = createAgent({
    model,
    tools: { who: { description: "", schema: z.object({}), execute: () => user.getStore() } },
  });
  const results = await Promise.all(["a", "b"].map((name) => user.run(name, () => agent.run({ prompt: "Go" }))));
  assert.deepEqual(
    results.map(({ text }) => text),
    ["a", "b"],
  );
});

test("an agent that many others have displaced in the child still runs", async () => {
  answerWith(() => "Done");
  const agents = Array.from({ length: 130 }, () => createAgent({ model, coreTools: false }));
  const results = await Promise.all([...agents, agents[0]].map((agent) => agent?.run({ prompt: "Go" })));
  assert.deepEqual([new Set(results.map((result) => result?.text)), requests[0]?.tools], [new Set(["Done"]), []]);
});

test("bad options are refused by name, before any request", async () => {
  script();
  const tool = { description: "", schema: z.object({}), execute() {} };
  const refused = (word: string) => (error: unknown) =>
    error instanceof InvalidOptionError && error instanceof RuncellError && error.message.includes(word);
  const agents = {
    model: { model: " " },
    maxRepairs: { maxRepairs: -1 },
    reserved: { tools: { bash: tool } },
    "Standard Schema": { tools: { a: { ...tool, schema: {} } } },
    thinkingLevel: { pi: { thinkingLevel: "deep" } },
    "pi.extensions[0]": { pi: { extensions: [undefined] } },
    isolation: { sandbox: { type: "host", rootDir: "." } },
    vercel: { sandbox: { type: "vercel" } },
  };
  for (const [word, options] of Object.entries(agents))
    assert.throws(() => createAgent({ model, ...options } as never), refused(word));
  const file = (path: string) => ({ path, text: "" });
  const runs = {
    prompt: { prompt: "\n" },
    '"../a"': { files: [file("../a")] },
    '"C:a"': { files: [file("C:a")] },
    twice: { files: [file("a"), file("./a")] },
    "32 MiB": { files: [{ path: "a", bytes: new Uint8Array(33 * 2 ** 20) }] },
    thread: { thread: {} },
    entries: {
      thread: threadFromJSON({ version: 1, id: "t", messages: [], continuation: { engine: "pier", entries: [1] } }),
    },
  };
  for (const [word, options] of Object.entries(runs))
    await assert.rejects(createAgent({ model }).run({ prompt: "Go", ...options } as never), refused(word));
  await assert.rejects(createAgent({ model: "scriptd" }).run({ prompt: "Go" }), refused("did you mean test/scripted"));
  assert.throws(() => toolContent([{ type: "image", data: "no base64", mediaType: "image/png" }]), refused("base64"));
  assert.deepEqual([requests.length, lastResults()], [0, []]);
});
