// Codex's pages, on a deployment of their own, with a task that the real Codex carries out.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { startGithub } from "../../crates/testkit/github/start.ts";
import type { Schemas } from "../src/api/client.ts";
import { launch, Visitor } from "./support/browser.ts";
import { startCoder } from "./support/coder.ts";
import { MODEL_KEY, startModel } from "./support/model.ts";
import { startPier } from "./support/pier.ts";

const WORKSPACE = "/api/admin/workspaces/00000000-0000-4000-8000-000000000001";
const TITLE = "Greet <b>everyone</b>";
const runner = () => ({
  PIER_CODEX_BIN: join(import.meta.dirname, "../../node_modules/.bin/codex"),
  PIER_RUNNER_NET: "none",
});

test("Codex is set up, and its tasks show their phases, logs, diff and cost", async (t) => {
  const [pier, model, coder, github, browser] = await Promise.all([
    startPier(runner),
    startModel(),
    startCoder(),
    startGithub(),
    launch(),
  ]);
  t.after(() => Promise.all([browser.close(), pier.stop(), model.stop(), coder.stop(), github.stop()]));
  const operator = await Visitor.of(browser, pier.url);
  const { page } = operator;

  const account = { token: pier.setupToken, name: "ada", password: "a long enough password" };
  const { csrfToken } = await (await page.request.post("/api/admin/setup", { data: account })).json();
  async function call(method: string, path: string, data: object): Promise<void> {
    const headers = { origin: pier.url, "x-csrf-token": csrfToken };
    const reply = await page.request.fetch(path, { method, data, headers });
    assert(reply.ok(), await reply.text());
  }
  const models = [{ id: "scripted", cost: { input: 10, output: 50 }, maxTokens: 8000 }];
  const providers = {
    chat: { api: "openai-completions", baseUrl: model.url, models },
    coder: { api: "openai-responses", baseUrl: coder.url, models },
  };
  await call("PUT", `${WORKSPACE}/model`, { revision: 0, value: { model: "chat/scripted", providers } });
  for (const name of Object.keys(providers)) await call("PUT", `${WORKSPACE}/keys/${name}`, { key: MODEL_KEY });

  await operator.open("/plugins/codex");
  await operator.sees("No repository is connected");
  await operator.sees("Codex has no model");
  await call("PUT", `${WORKSPACE}/plugins/github/app`, { revision: 0, ...github.app });
  await call("PUT", `${WORKSPACE}/plugins/github`, { revision: 1, installation: 1, repositories: [101] });

  await page.reload();
  await page.getByRole("switch", { name: "Enabled" }).check();
  await operator.field("Add a repository").selectOption("acme/widgets");
  await operator.fill({ Model: "coder/scripted", "Check commands": "cat README.md\n\ngrep -q everyone README.md\n" });
  await operator.press("Save");
  await operator.sees("the number of maintainers must be from 1 to 100");
  await page.getByRole("combobox", { name: "Maintainers" }).click();
  await page.getByRole("option", { name: "ada" }).click();
  await page.keyboard.press("Escape");
  await operator.save();
  await operator.sees(/^Ready: .* with coder\/scripted\.$/);
  await operator.sees("No tasks yet");

  async function startTask(title: string): Promise<void> {
    model.script({ tool: "propose_coding_task", input: { repositoryId: 101, title, body: "In the README." } });
    await call("POST", "/api/v1/runs", { prompt: title, wait: true });
    const { items } = await (await page.request.get("/api/v1/actions")).json();
    const { id, hash }: Schemas["Action"] = items[0];
    await call("POST", `/api/v1/actions/${id}/approve`, { hash });
    await operator.follow(title);
  }

  const report = { question: null, summary: "The README now **greets**.", title: "Greet", body: "", checks: [] };
  coder.script("echo 'Hello, <i>you</i>' > README.md", report, "echo 'Hello, <i>everyone</i>' > README.md", report);
  await startTask(TITLE);
  await operator.sees("Succeeded");
  await operator.sees("+Hello, <i>everyone</i>");
  await operator.sees("$0.06");
  assert.equal(
    await page
      .getByRole("listitem")
      .filter({ hasText: /^CheckFailed/ })
      .count(),
    1,
  );
  assert.match((await operator.link("#2").getAttribute("href")) ?? "", /\/acme\/widgets\/pull\/2$/);
  await page.getByText("Check log").click();
  await operator.sees("Hello, <i>you</i>");
  await operator.inspect("codex-task");

  await operator.follow("Tasks");
  coder.script("sleep 600");
  await startTask("Take for ever");
  await operator.sees("Implement log");
  await operator.press("Stop");
  await operator.confirm("Stop the task");
  await operator.sees("coding_cancelled");

  await operator.follow("Tasks");
  await operator.sees(TITLE);
  await operator.inspect("codex");
  assert.deepEqual(operator.incidents, []);
});
