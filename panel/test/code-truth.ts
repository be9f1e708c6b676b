import assert from "node:assert/strict";
import { test } from "node:test";
import { startGithub } from "../../crates/testkit/github/start.ts";
import { model, operator } from "./support/stage.ts";

const { page } = operator;

test("Code Truth is given a repository, shows its sync, and answers in a chat", async (context) => {
  const github = await startGithub();
  context.after(() => github.stop());
  const files = { "src/ship.ts": "export function sail() {}\n" };
  await github.call("addRepository", { repo: "acme/open", private: false, files });

  await operator.open("/plugins");
  await operator.follow(/^Code Truth/);
  await page.getByText("Public repositories on another GitHub").click();
  await operator.fill({ "Web URL": github.webUrl, "API URL": github.apiUrl });
  for (const [at, name] of ["acme/open", "acme"].entries()) {
    await operator.press("Add a repository");
    await page.getByRole("combobox", { name: `Repository ${at + 1}` }).fill(`${github.webUrl}/${name}`);
  }
  await operator.fill({ "Description 1": "The ship's software." });
  await page.getByRole("switch", { name: "Enabled" }).check();
  await operator.press("Save");
  assert.match(await page.getByRole("alert").innerText(), /repository 2: the URL must be/i);
  await page.getByRole("combobox", { name: "Repository 2" }).fill(`${github.webUrl}/acme/widgets`);
  await operator.save();

  await github.call("fault", { operation: "repos/download-tarball-archive", hold: true });
  await operator.press("Sync now");
  await operator.sees(/^Downloading/);
  await github.call("release", {});
  await operator.sees(/main at \w{12} · 1 file, 1 line, 1 symbol/);
  await operator.sees("If it is private, choose it on the GitHub plugin's page.");
  await operator.inspect("code-truth");

  model.script({ tool: "search_code", input: { target: "acme/open", query: "sail" } }, ["It is in the first line."]);
  await operator.open("/chat");
  await operator.say("Where is sail defined?");
  await operator.sees("It is in the first line.");
  await page.locator("summary", { hasText: "search_code" }).click();
  await operator.sees(/src\/ship\.ts/);
});
