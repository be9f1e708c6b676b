import assert from "node:assert/strict";
import { test } from "node:test";
import type { Schemas } from "../src/api/client.ts";
import { call, operator, WORKSPACE } from "./support/stage.ts";

const { page } = operator;

test("usage is shown against a budget that was set", async () => {
  await operator.follow("Usage");
  await operator.follow("Set a budget");
  await operator.fill({ "Per month": "2.05" });
  await operator.save();
  await operator.inspect("settings-budgets");
  await operator.follow("Usage");
  await operator.sees(/of \$2\.05 is spent/);
  await operator.sees("custom/scripted");
  await page.getByRole("img", { name: /^Cost by day\. \w+ \d+: \$0\.\d/ }).waitFor();
  await operator.inspect("usage");
});

test("a skill is drafted, published twice with a grant, and rolled back", async () => {
  await operator.follow("Skills");
  await operator.follow("New skill");
  await operator.fill({ Name: "Weekly recap", "When to use it": "When asked for a recap.", Instructions: "Be short." });
  await operator.inspect("skill-new");
  await operator.press("Save draft");
  await operator.press("Publish as version 1");
  await operator.press("Enable");
  await operator.button("Disable").waitFor();
  await operator.fill({ Instructions: "Give the costs too." });
  await operator.field("query_model_cost").check();
  await operator.save();
  await operator.press("Publish as version 2");
  await operator.button("Publish as version 3").waitFor();
  await page.locator("summary", { hasText: "Version 1" }).click();
  await operator.inspect("skill");
  await operator.press("Roll back to version 1");
  await operator.confirm("Roll back");

  const versions = await call<Schemas["SkillVersion"][]>("GET", `${WORKSPACE}/skills/weekly-recap/versions`);
  assert.deepEqual(
    versions.map(({ content }) => [content.body, ...(content.tools ?? [])]),
    [["Be short."], ["Give the costs too.", "query_model_cost"], ["Be short."]],
  );
  await operator.follow("Skills");
  await operator.sees("Version 3");
  await operator.inspect("skills");
});

test("the audit and the runtime log show what happened", async () => {
  await operator.follow("Audit");
  await operator.sees("skill.create");
  await operator.inspect("audit");
  await operator.follow("Runtime logs");
  await operator.sees("extension_changed");
  await operator.inspect("logs");
  await operator.fill({ Search: "no such code" });
  await operator.sees("No line matches");
});

test("a Telegram id is linked to a member", async () => {
  await operator.follow("Settings");
  await operator.sees("Saved keys");
  await operator.inspect("settings-model");
  await page.getByRole("tab", { name: "Telegram" }).click();
  await operator.press("Link a person");
  await operator.fill({ "Telegram id": "5550001234" });
  await operator.field("Member").selectOption("owner");
  await operator.save();
  await operator.inspect("settings-telegram");
  const { value } = await call<{ value: { users: unknown } }>("GET", `${WORKSPACE}/telegram`);
  assert.deepEqual(value.users, [{ telegramId: 5550001234, member: "owner" }]);
});

test("a pause refuses a message, which stays in its box", async () => {
  await operator.open("/settings/workspace");
  await operator.press("Pause");
  await operator.sees("Pause this workspace?");
  await operator.inspect("dialog");
  await operator.confirm("Pause");
  await operator.follow("Chat");
  await operator.say("Anyone there?");
  assert.match(await page.getByRole("alert").innerText(), /paused/);
  assert.equal(await operator.field("Message").inputValue(), "Anyone there?");
  await page.goBack();
  await operator.press("Resume");
  await operator.confirm("Resume");
  await operator.inspect("settings-workspace");
});

test("a new workspace has plugins and runs of its own, and can be deleted", async () => {
  await operator.press(/Pier workspace/);
  await page.getByRole("menuitem", { name: "New workspace" }).click();
  await operator.fill({ Name: "<i>team</i>" });
  await operator.confirm("Make workspace");
  await operator.sees("For the workspace <i>team</i>.");
  await operator.follow("Runs");
  await operator.sees("No runs yet");
  await operator.follow("Plugins");
  await operator.sees("Core tools");
  assert.equal(await operator.link(/^words/).count(), 0);

  for (const name of ["default", "<i>team</i>"]) {
    await operator.press(/Pier workspace/);
    await page.getByRole("menuitem", { name }).click();
    await operator.link(/^words/).waitFor({ state: name === "default" ? "visible" : "detached" });
  }
  await operator.open("/settings/workspace");
  await operator.press("Delete");
  await operator.fill({ "Type <i>team</i> to confirm": "<i>team</i>" });
  await operator.confirm("Delete for good");
  await operator.sees("The default workspace cannot be deleted.");
});

test("the keyboard reaches the pages and a dialog, and gets its place back", async () => {
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  const tabTo = async (name: string) => {
    for (let presses = 0; (await focused()) !== name; presses++) {
      assert(presses < 20, `Tab does not reach ${name}`);
      await page.keyboard.press("Tab");
    }
  };
  await operator.open("/audit");
  await operator.sees("skill.create");
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Skip to content");
  await tabTo("Members");
  await page.keyboard.press("Enter");
  await operator.sees("Who may start runs here");
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Add member");
  await page.keyboard.press("Enter");
  await page.locator("[role=dialog] input:focus").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("button:focus", { hasText: "Add member" }).waitFor();
});

test("a phone reaches the pages through its menu", async () => {
  const size = page.viewportSize();
  assert(size);
  await page.setViewportSize({ width: 375, height: 740 });
  await operator.press("Menu");
  await operator.follow("Usage");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await operator.sees("By model");
  await page.setViewportSize(size);
});
