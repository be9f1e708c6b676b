import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Schemas } from "../src/api/client.ts";
import { call, LISTED, model, operator, pier, WORKSPACE } from "./support/stage.ts";

const { page } = operator;
const folder = join(pier.home, "plugins");
cpSync(join(import.meta.dirname, "fixtures"), folder, { recursive: true });

const registry = () => call<Schemas["Revised_PluginSettings"]>("GET", `${WORKSPACE}/plugins`);

async function countWords(): Promise<void> {
  model.script({ tool: "word_count", input: { text: "Ships at a distance" } }, ["That line has **4 words**."]);
  await operator.say("How many words are in “Ships at a distance”?");
  await operator.sees("4 words in: Ships at a distance");
  await operator.sees("That line has 4 words.");
}

test("Check names a file that is missing, and keeps a factory from writing", async () => {
  await operator.open("/plugins/new");
  await operator.fill({ Path: join(folder, "absent.ts") });
  await operator.press("Check");
  assert.match(await page.getByRole("alert").innerText(), /absent\.ts/);

  const [writer, mark] = [join(folder, "writer.mjs"), join(folder, "mark")];
  writeFileSync(
    writer,
    `import fs from "node:fs"; export default () => fs.writeFileSync(${JSON.stringify(mark)}, "");`,
  );
  await operator.fill({ Path: writer });
  await operator.press("Check");
  await operator.sees("Its factory did not finish");
  assert(!existsSync(mark));
});

test("an extension is checked, registered with what the check found, and answers in a chat", async () => {
  await operator.fill({ Path: join(folder, "words.ts") });
  await operator.field("Grants").fill("env=OWN");
  await page.keyboard.press("Enter");
  await operator.press("Check");
  await operator.press("Fill in the tools and grants");
  await operator.sees("See the value of Pier's variable WORDS_UNIT");
  await page.getByRole("switch", { name: "Enabled" }).check();
  await operator.inspect("plugin-new");
  await operator.press("Register");
  await operator.sees("Files verified");
  const { id, tools, execution, grants } = (await registry()).value.plugins[0] ?? {};
  assert.deepEqual(
    [id, tools, execution, grants],
    ["words", ["word_count"], "read-only", ["env=OWN", "env=WORDS_UNIT"]],
  );

  await operator.follow("Chat");
  await countWords();
});

test("a changed file refuses the run, is named, and works again once it is pinned", async () => {
  appendFileSync(join(folder, "count.ts"), "// edited\n");
  await operator.follow("New chat");
  await operator.say("Count once more");
  await operator.sees("extension_changed");
  await operator.inspect("chat-refused");
  await operator.follow("Timeline");
  await operator.sees("It ended before its prompt joined the thread.");
  await operator.inspect("run-refused");

  await operator.follow("Open Plugins");
  await operator.sees("Files changed");
  await operator.inspect("plugins");
  await operator.follow(/^words/);
  await operator.sees("Its files have changed");
  const changes = await page.getByRole("listitem").filter({ hasText: " was " }).allInnerTexts();
  assert.deepEqual(changes, [`${join(folder, "count.ts")} was modified`]);
  await operator.inspect("plugin-changed");
  await operator.press("Pin as version 2");
  await operator.sees("Files verified");

  await operator.follow("Chat");
  await countWords();
});

test("a file that is gone is shown as unavailable", async () => {
  renameSync(join(folder, "words.ts"), join(folder, "away.ts"));
  await operator.open("/plugins/file/words");
  await operator.sees("Its files cannot be read");
  renameSync(join(folder, "away.ts"), join(folder, "words.ts"));
});

test("a stale revision keeps the operator's edits, and the other person's", async () => {
  await operator.open("/plugins/file/words");
  await operator.fill({ Version: "mine" });
  const theirs = await registry();
  const asking = { id: "asking", version: "1", path: join(folder, "asking.mjs"), tools: ["deploy"], enabled: true };
  const plugins = [
    { ...theirs.value.plugins[0], engine: "embedded" },
    { ...asking, execution: "sandboxed" },
  ];
  await call("PUT", `${WORKSPACE}/plugins`, { ...theirs, value: { plugins } });

  await operator.press("Save");
  await operator.sees("Someone else saved first");
  assert.equal(await operator.field("Version").inputValue(), "mine");
  await operator.save();
  const saved = (await registry()).value.plugins.map(({ id, version, engine }) => [id, version, engine].join(" "));
  assert.deepEqual(saved, ["words mine embedded", "asking 1 auto"]);
});

test("a plugin starts disabled, its path stays text, and removing it leaves its file", async () => {
  const path = join(folder, "<img src=x onerror=alert(1)>.mjs");
  writeFileSync(path, "export default () => {};");
  await operator.open("/plugins/new");
  await operator.fill({ Path: path, Name: "<b>bold</b>" });
  await operator.press("Register");
  await operator.sees("<b>bold</b>: an id must be");
  await operator.fill({ Name: "spare" });
  await operator.press("Register");
  await operator.sees(/^Disabled$/);
  await operator.follow("Plugins");
  await operator.sees(path);
  assert.equal(await page.locator("main :is(img, b)").count(), 0);

  await operator.follow(/^spare/);
  await operator.press("Remove");
  await operator.confirm("Remove");
  assert.equal((await registry()).value.plugins.length, 2);
  assert(existsSync(path));
});

test("a built-in's form comes from its declaration, and its secret is not read back", async () => {
  type Declaration = { name: string; settings: { variable: string; label: string; kind: string }[] };
  const declarations = await call<Declaration[]>("GET", `${WORKSPACE}/builtins/declarations`);
  for (const { name, settings } of declarations) {
    await operator.open(`/plugins/builtin/${name}`);
    await page.getByRole("switch", { name: "Enabled" }).waitFor();
    for (const { label } of settings) await operator.field(label).waitFor();
  }
  const secret = declarations.find(({ name }) => name === "search")?.settings.find(({ kind }) => kind === "secret");
  assert(secret);
  await operator.open("/plugins/builtin/search");
  await operator.fill({ [secret.label]: "a-key-for-searching" });
  await operator.save();
  assert.equal(await operator.field(secret.label).inputValue(), "");
  assert.deepEqual(await call("GET", `${WORKSPACE}/secrets`), [secret.variable]);
  await operator.inspect("plugin-builtin");
});

test("a plugin of PI_PLUGINS has a page, and the markup in its name stays text", async () => {
  await operator.follow("Plugins");
  await page.locator("a", { hasText: LISTED }).click();
  await page.getByRole("heading", { name: LISTED }).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  await operator.inspect("plugin-listed");
});

test("the core tools can be switched off", async () => {
  await operator.open("/plugins/core-tools");
  await page.getByRole("switch", { name: "Enabled" }).uncheck();
  await operator.save();
  assert.equal((await registry()).value.coreTools, false);
  await operator.inspect("plugin-core-tools");
});

test("a market package links upstream, and cannot be installed", async () => {
  await operator.follow("Markets");
  await operator.inspect("markets");
  await operator.follow(/^@aliou/);
  await operator.sees("Not endorsed");
  assert.equal(await operator.link("Source").getAttribute("href"), "https://github.com/aliou/pi-processes");
  assert.equal(await page.locator("main :is(button, input)").count(), 0);
  await operator.inspect("market");
});
