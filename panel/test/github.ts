import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { startGithub } from "../../crates/testkit/github/start.ts";
import { model, operator } from "./support/stage.ts";

const { page } = operator;
// Awaiting it here would let the files that follow put their tests first.
let github: Awaited<ReturnType<typeof startGithub>>;
before(async () => {
  github = await startGithub();
});
after(() => github.stop());

/** These visits to another host are meant. */
function excuseVisits(): void {
  const others = operator.incidents.filter((incident) => !incident.startsWith(github.webUrl));
  operator.incidents.splice(0, Infinity, ...others);
}

async function connect(repository: string): Promise<void> {
  await operator.field("Connected repositories").fill(repository);
  await page.getByRole("option", { name: repository, exact: true }).click();
  await page.keyboard.press("Escape");
  await operator.save();
}

test("GitHub creates the App, it is installed, and a repository is chosen", async () => {
  await github.call("addRepository", { repo: "acme/handbook", files: null });
  await operator.open("/plugins");
  await operator.follow(/^GitHub/);
  await operator.fill({ Organization: "acme", "GitHub URL": github.webUrl });
  await operator.inspect("github-empty");
  await operator.press("Create on GitHub");
  await operator.sees("The App is not installed on any account yet.");
  assert.equal(new URL(page.url()).search, "");

  await operator.follow("Install on GitHub");
  await connect("acme/widgets");
  excuseVisits();
});

test("a member is linked to a GitHub user who exists", async () => {
  await github.call("user", { login: "octo-ops", permission: "write" });
  await operator
    .button(/^Link /)
    .first()
    .click();
  await operator.fill({ "GitHub login": "nobody" });
  await operator.button("Link", page.getByRole("dialog")).click();
  await operator.sees("There is no such GitHub user");
  await operator.fill({ "GitHub login": "octo-ops" });
  await operator.confirm("Link");
  await operator.sees(/^octo-ops$/);
  await operator.inspect("github-connected");
});

test("an issue that is drafted in the chat is posted once it is approved", async () => {
  const input = { repositoryId: 101, title: "Release notes <b>are</b> missing", body: "Version 2 has none." };
  model.script({ tool: "propose_github_issue", input });
  await operator.open("/chat");
  await operator.say("File an issue about the release notes");
  await operator.sees("Open an issue in acme/widgets (private)");
  await operator.sees(`Title: ${input.title}`);
  await operator.inspect("github-approval");
  assert.deepEqual(await github.call("issues"), []);

  await operator.press("Approve");
  await operator.sees("Approved and done");
  await operator.sees(`${github.webUrl}/acme/widgets/issues/1`);
  const issues: { title: string; body: string }[] = await github.call("issues");
  assert.deepEqual(
    issues.map(({ title, body }) => [title, body.split("\n")[0]]),
    [[input.title, input.body]],
  );
});

test("the page says what GitHub has taken away, and the App is removed and entered by hand", async () => {
  await github.call("setRepository", { granted: false });
  await operator.open("/plugins/github");
  await operator.sees("The installation no longer includes acme/widgets.");
  await operator.press("Remove");
  await operator.confirm("Remove");

  await operator.press("Enter an existing App");
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("GitHub URL").fill(github.webUrl);
  await operator.fill({ "Client ID": github.app.clientId, "Private key": "not a key" });
  await operator.press("Check and save");
  await operator.sees("The private key is not an RSA key in PEM form");
  await operator.inspect("github-by-hand");
  await operator.fill({ "Private key": github.app.privateKey });
  await operator.confirm("Check and save");
  await connect("acme/handbook");
  assert(!(await page.content()).includes("PRIVATE KEY"));
});
