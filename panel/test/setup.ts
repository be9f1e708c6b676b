import assert from "node:assert/strict";
import { test } from "node:test";
import { MODEL_KEY } from "./support/model.ts";
import { model, operator, PASSWORD, pier } from "./support/stage.ts";

const { page } = operator;

test("the first account is made by keyboard alone, and a wrong token is explained", async () => {
  await page.goto("/");
  await operator.sees("Welcome to Pier");
  await operator.inspect("setup-account");
  for (const text of ["pier_setup_wrong", "ops", PASSWORD]) {
    await page.keyboard.press("Tab");
    await page.keyboard.type(text);
  }
  await page.keyboard.press("Enter");
  assert.match(await page.getByRole("alert").innerText(), /token/);

  for (const key of ["Shift+Tab", "Shift+Tab", "ControlOrMeta+a"]) await page.keyboard.press(key);
  await page.keyboard.insertText(pier.setupToken);
  await page.keyboard.press("Enter");
  await operator.sees("Choose a model");
});

test("a provider of the catalog offers its models with their prices", async () => {
  await operator.field("Provider").selectOption("anthropic");
  await operator.sees(/in and \$[\d.]+ out per million tokens/);
  assert.match(await operator.field("Model").inputValue(), /^claude/);
  await operator.inspect("setup-model");
});

test("the test request reports a wrong key, and then the model's answer", async () => {
  await operator.field("Provider").selectOption("custom");
  await operator.fill({ "Base URL": model.url, Model: "scripted", "API key": "not-the-key" });
  await operator.fill({ "Input price": "3", "Output price": "15" });
  await operator.press("Save and test");
  await operator.sees("Incorrect API key provided");
  await operator.inspect("setup-refused");

  await operator.fill({ "API key": MODEL_KEY });
  await operator.press("Save and test");
  await operator.sees(/custom\/scripted answered in/);
  await operator.inspect("setup-done");
});

test("pages with nothing to show say so", async () => {
  await operator.follow("Start a chat");
  const empty = {
    Chat: "What should the agent do?",
    Runs: "No runs yet",
    Usage: "Nothing spent in this period",
    "API tokens": "No tokens yet",
    "Runtime logs": "All quiet",
  };
  for (const [name, text] of Object.entries(empty)) {
    await operator.follow(name);
    await operator.sees(text);
    await operator.inspect(`empty-${name.split(" ").at(-1)?.toLowerCase()}`);
  }
});

test("a page shows that it is loading, then why it failed, and can try again", async () => {
  const failing = Promise.withResolvers<void>();
  await page.route("**/audit?*", (route) => failing.promise.then(() => route.abort()), { times: 1 });
  await operator.follow("Audit");
  await page.getByRole("status", { name: "Loading" }).waitFor();
  failing.resolve();
  await operator.sees("Pier cannot be reached");
  await operator.inspect("error");
  await operator.press("Try again");
  await operator.sees("key.set");
});

test("an address outside the panel gets the API's refusal", async () => {
  const reply = await page.request.get("/api/nowhere");
  assert.deepEqual([reply.status(), (await reply.json()).error.code], [404, "not_found"]);
});

test("the policy refuses inline scripts and styles", async () => {
  await page.evaluate(() => {
    const add = (tag: string, textContent: string) =>
      document.head.append(Object.assign(document.createElement(tag), { textContent }));
    add("script", "document.title = 'ran'");
    add("style", "body { display: none }");
  });
  assert.equal(await page.title(), "Audit · Pier");
  assert(await page.locator("main").isVisible());
  await operator.open("/nowhere");
  await operator.sees("There is nothing at this address");
  assert.equal(operator.incidents.splice(0).length, 2);
});
