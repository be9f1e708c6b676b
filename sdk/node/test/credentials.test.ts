import assert from "node:assert/strict";
import { dirname } from "node:path";
import { test } from "node:test";
import { type CredentialBlob, CredentialError, type CredentialStore, type Credentials, createAgent } from "pier-agent";
import { defineExtension } from "pier-agent/pi";
import { answerWith, model, requests, url, write } from "./rig.ts";

const login = (key: string) => ({ anthropic: { type: "api_key", key } }) as const;

function memoryStore(blob: CredentialBlob): CredentialStore & { blob: CredentialBlob } {
  let last: Promise<unknown> = Promise.resolve();
  return {
    blob,
    withLock(_key, use) {
      const done = last.then(async () => {
        const { result, next } = await use(this.blob);
        this.blob = next ?? this.blob;
        return result;
      });
      last = done.catch(() => {});
      return done;
    },
  };
}

test("each source sends its own key", async () => {
  answerWith(() => "Done");
  const moved = defineExtension((pi) => pi.registerProvider("anthropic", { baseUrl: url }));
  const keyOf = async (credentials: Credentials) => {
    await createAgent({ model: "anthropic/claude-sonnet-4-6", credentials, pi: { extensions: [moved] } }).run({
      prompt: "Go",
    });
    return requests.at(-1)?.headers["x-api-key"];
  };
  process.env.ANTHROPIC_API_KEY = "env";
  write(".pi/agent/auth.json", JSON.stringify(login("local")));
  const path = dirname(write("other/auth.json", JSON.stringify(login("other"))));
  assert.equal(await keyOf({ type: "env" }), "env");
  assert.equal(await keyOf("local"), "local");
  assert.equal(await keyOf({ type: "agentDir", path }), "other");
  assert.equal(await keyOf({ type: "apiKeys", keys: { anthropic: "$given" } }), "$given");
  assert.equal(await keyOf({ type: "shared", key: "k", store: memoryStore(login("shared")) }), "shared");
});

test("a run sees the environment as it is", async () => {
  answerWith(() => "Done");
  delete process.env.ANTHROPIC_API_KEY;
  process.env.ANTHROPIC_BASE_URL = url;
  const agent = createAgent({ model: "anthropic/claude-sonnet-4-6" });
  for (const key of ["first", "second"]) {
    process.env.ANTHROPIC_API_KEY = key;
    await agent.run({ prompt: "Go" });
  }
  assert.deepEqual(
    requests.map(({ headers }) => headers["x-api-key"]),
    ["first", "second"],
  );
});

test("a shared login is renewed once, under the store's lock", async () => {
  answerWith(() => "Done");
  const store = memoryStore({ test: { type: "oauth", access: "old", refresh: "refresh-0", expires: 0 } });
  let renewals = 0;
  const refreshToken = async () => ({
    access: "new",
    refresh: `refresh-${++renewals}`,
    expires: Date.now() + 3_600_000,
  });
  const club = defineExtension((pi) =>
    pi.registerProvider("test", {
      oauth: { name: "Club", login: refreshToken, refreshToken, getApiKey: ({ access }) => access },
    }),
  );
  const run = () =>
    createAgent({ model, credentials: { type: "shared", key: "k", store }, pi: { extensions: [club] } }).run({
      prompt: "Go",
    });
  await Promise.all([run(), run(), run()]);
  assert.deepEqual(
    requests.map(({ headers }) => headers.authorization),
    Array(3).fill("Bearer new"),
  );
  assert.deepEqual([renewals, store.blob.test?.type === "oauth" && store.blob.test.refresh], [1, "refresh-1"]);
});

test("malformed, refused and unreadable credentials are a CredentialError", async () => {
  process.env.NODE_ENV = "production";
  for (const credentials of ["local", "other", { type: "apiKeys", keys: {} }, { type: "shared", key: "k" }]) {
    assert.throws(() => createAgent({ model, credentials: credentials as never }), CredentialError);
  }
  createAgent({ model, credentials: { type: "local", allowInProduction: true } });
  const store = { withLock: () => Promise.reject(new Error("The store is down")) };
  const run = createAgent({ model, credentials: { type: "shared", key: "k", store } }).run({ prompt: "Go" });
  await assert.rejects(run, { name: "CredentialError", message: /The store is down/ });
});
