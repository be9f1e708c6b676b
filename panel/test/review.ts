// Review Bot's page, on a deployment of its own, from nothing connected to a tag that is answered.

import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { startGithub } from "../../crates/testkit/github/start.ts";
import type { Schemas } from "../src/api/client.ts";
import { launch, Visitor } from "./support/browser.ts";
import { startPier } from "./support/pier.ts";

const WORKSPACE = "/api/admin/workspaces/00000000-0000-4000-8000-000000000001";
const TITLE = "Add <b>mean</b>";

test("Review Bot is set up, and takes a tag at the address that its page shows", async (t) => {
  const [pier, github, browser] = await Promise.all([startPier(), startGithub(), launch()]);
  t.after(() => Promise.all([browser.close(), pier.stop(), github.stop()]));
  const operator = await Visitor.of(browser, pier.url);
  const { page } = operator;
  const toggle = (name: string) => page.getByRole("switch", { name });

  const account = { token: pier.setupToken, name: "ada", password: "a long enough password" };
  const { csrfToken } = await (await page.request.post("/api/admin/setup", { data: account })).json();
  const get = async (path: string) => (await page.request.get(WORKSPACE + path)).json();
  async function put(path: string, data: object): Promise<void> {
    const headers = { origin: pier.url, "x-csrf-token": csrfToken };
    const reply = await page.request.put(WORKSPACE + path, { data, headers });
    assert(reply.ok(), await reply.text());
  }
  const save = async (path: string, data: object) => put(path, { revision: (await get(path)).revision, ...data });

  await operator.open("/plugins");
  await operator.follow(/^Review Bot/);
  await operator.sees("Codex is off, or has no repository yet.");
  await toggle("Enabled").check();
  await operator.press("Save");
  await operator.sees("Connect a GitHub App that has a webhook secret first");

  await put("/plugins/github/app", { revision: 0, ...github.app });
  await save("/plugins/github", { installation: 1, repositories: [101] });
  const [{ id: ada }]: [Schemas["Member"]] = await get("/members");
  const codex = (policy: string) => ({
    value: { enabled: true, repositories: [{ id: 101, maintainers: [ada], policy }] },
  });
  await save("/plugins/codex", codex("reviewed"));
  await page.reload();
  await page.getByRole("checkbox", { name: "acme/widgets" }).check();
  await operator.sees("Tags are ignored from maintainers with no linked GitHub account: ada.");
  assert(await toggle("Allow fixes").isDisabled());

  await github.call("user", { login: "alice" });
  await put(`/plugins/github/links/${ada}`, { login: "alice" });
  await save("/plugins/codex", codex("direct"));
  await page.reload();
  await toggle("Enabled").check();
  await page.getByRole("checkbox", { name: "acme/widgets" }).check();
  await toggle("Include strangers").check();
  await toggle("Review automatically").uncheck();
  await toggle("Allow fixes").check();
  await operator.save();
  const switches = { autoReview: false, reviewStrangers: false, acceptRequests: true, allowFixes: true };
  const policy = { id: 101, reviewer: ada, ...switches };
  assert.deepEqual((await get("/plugins/review")).value, { enabled: true, repositories: [policy] });

  await github.call("commit", { branch: "mean", files: { "mean.py": "mean = 0\n" } });
  const pull: object = await github.call("openPull", { head: "mean", title: TITLE });
  const body = JSON.stringify({
    action: "created",
    installation: { id: 1 },
    repository: { id: 101 },
    issue: { ...pull, pull_request: {} },
    comment: await github.call("addComment", { number: 1, user: "alice", body: "@pier-test status" }),
  });
  const signature = `sha256=${createHmac("sha256", github.app.webhookSecret).update(body).digest("hex")}`;
  const headers = { "x-github-event": "issue_comment", "x-github-delivery": "1", "x-hub-signature-256": signature };
  const address = await page.getByText(`${pier.url}/github/webhook/`).innerText();
  assert.equal((await fetch(address, { method: "POST", headers, body })).status, 200);
  await operator.sees("Succeeded");
  await operator.inspect("review");
  await operator.follow(TITLE);
  await operator.sees("I have done no work on this pull request.");
  await operator.inspect("review-task");
  assert.deepEqual(operator.incidents, []);
});
