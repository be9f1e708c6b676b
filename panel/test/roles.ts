import assert from "node:assert/strict";
import { test } from "node:test";
import type { Visitor } from "./support/browser.ts";
import { newVisitor, operator, PASSWORD } from "./support/stage.ts";

const EVERY_PAGE = {
  Chat: "/chat",
  Runs: "/runs",
  Usage: "/usage",
  Plugins: "/plugins",
  Markets: "/markets",
  Skills: "/skills",
  Members: "/members",
  "API tokens": "/tokens",
  Audit: "/audit",
  "Runtime logs": "/logs",
  Settings: "/settings",
};
const OF_MEMBERS = ["Chat", "Runs", "Usage", "API tokens"];
const OF_ADMINS = ["Chat", "Runs", "Usage", "Skills", "Members", "API tokens", "Audit", "Settings"];

const pagesOf = ({ page }: Visitor) =>
  page.getByRole("navigation", { name: "Pages" }).getByRole("link").allInnerTexts();

async function tokenFor(role: string): Promise<string> {
  await operator.follow("Members");
  await operator.press("Add member");
  await operator.fill({ Name: `New ${role}` });
  await operator.field("Role").selectOption(role);
  await operator.confirm("Add");
  await operator.sees(`New ${role}`);
  await operator.follow("API tokens");
  await operator.press("New token");
  await operator.fill({ Name: `Panel for the ${role}` });
  await operator.field("Member").selectOption({ label: `New ${role}` });
  await operator.confirm("Make token");
  return operator.page.locator("pre").innerText();
}

async function logOut(visitor: Visitor): Promise<void> {
  await visitor.press(/(Member|Admin|Owner|Operator)$/);
  await visitor.page.getByRole("menuitem", { name: "Log out" }).click();
  await visitor.button("Log in").waitFor();
}

for (const [role, pages] of Object.entries({ admin: OF_ADMINS, owner: OF_ADMINS, member: OF_MEMBERS })) {
  test(`the role ${role} sees only its own pages, and the API refuses none of them`, async () => {
    const token = await tokenFor(role);
    const visitor = await newVisitor();
    const { page } = visitor;
    await visitor.open("");
    await page.getByText("Member", { exact: true }).click();
    await visitor.fill({ "API token": token });
    await visitor.press("Log in");
    await visitor.sees("What should the agent do?");
    const refused: string[] = [];
    page.on("response", (response) => response.status() >= 400 && refused.push(response.url()));

    assert.deepEqual(await pagesOf(visitor), pages);
    for (const [name, path] of Object.entries({ ...EVERY_PAGE, Account: "/account" })) {
      await page.evaluate((path) => history.pushState(null, "", `/admin${path}`), path);
      const heading = pages.includes(name) ? name : "Not for your role";
      await page.getByRole("heading", { level: 1, name: heading }).waitFor();
      await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
      if (heading === "Settings")
        assert.deepEqual(await page.getByRole("tab").allInnerTexts(), ["Budgets", "Workspace"]);
    }
    await visitor.follow("Runs");
    await visitor.sees(role === "member" ? "No runs yet" : "Deploy the release");
    assert.deepEqual(refused, []);

    if (role === "member") {
      await operator.press("Revoke Panel for the member");
      await operator.confirm("Revoke");
      await visitor.button("Log in").waitFor();
    } else {
      await logOut(visitor);
    }
    await page.close();
  });
}

test("the operator sees every page, changes their password and logs in with it", async () => {
  assert.deepEqual(await pagesOf(operator), Object.keys(EVERY_PAGE));
  await operator.inspect("tokens");
  await operator.follow("Members");
  await operator.inspect("members");
  await operator.open("/account");
  await operator.press("Change password");
  await operator.fill({ "Current password": "wrong", "New password": `${PASSWORD}!` });
  await operator.press("Change");
  await operator.sees("That is not your current password.");
  await operator.fill({ "Current password": PASSWORD });
  await operator.confirm("Change");
  await operator.press("Add operator");
  await operator.fill({ Name: "second", Password: PASSWORD });
  await operator.confirm("Add");
  await operator.inspect("account");

  await logOut(operator);
  await operator.fill({ Name: "ops", Password: PASSWORD });
  await operator.press("Log in");
  await operator.page.getByRole("alert").waitFor();
  await operator.inspect("login");
  await operator.fill({ Password: `${PASSWORD}!` });
  await operator.press("Log in");
  await operator.sees("You are logged in as the operator ops.");
});

test("a further operator starts with no workspace, and sees none of the first's", async () => {
  await logOut(operator);
  await operator.fill({ Name: "second", Password: PASSWORD });
  await operator.press("Log in");
  await operator.sees("Make a workspace");
  await operator.fill({ Name: "theirs" });
  await operator.press("Make workspace");
  await operator.sees("You are logged in as the operator second.");
  assert.equal(await operator.button("Add operator").count(), 0);
  await operator.press(/Pier workspace/);
  await operator.page.getByRole("menu").waitFor();
  assert.deepEqual(await operator.page.getByRole("menuitem").allInnerTexts(), ["theirs", "New workspace"]);
});
