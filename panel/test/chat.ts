import assert from "node:assert/strict";
import { test } from "node:test";
import { call, model, operator } from "./support/stage.ts";

const { page } = operator;
const messages = page.getByRole("log");

test("a reply streams, survives a reload, takes a further message and can be stopped", async () => {
  const rest = Promise.withResolvers<void>();
  model.script(["The first half", rest.promise, " and the second."], ["Noted", new Promise(() => {})]);
  await operator.follow("Chat");
  await operator.say("Tell me slowly");
  await operator.sees(/^The first half$/);
  await page.reload();
  await operator.sees(/^The first half$/);
  const steered = page.waitForResponse("**/steer");
  await operator.say("And be brief");
  await steered;
  rest.resolve();
  await operator.sees(/^Noted$/);
  assert.match(await messages.innerText(), /^Tell me slowly\s+The first half and the second\.\s+And be brief\s+Noted/);
  await operator.press("Stop");
  await operator.sees("The run was stopped");
  await operator.follow("Timeline");
  await operator.sees(/^Cut off$/);
  await operator.follow("Chat");
});

test("an extension's questions are answered in the chat", async () => {
  model.script({ tool: "deploy", input: {} }, ["Deployed to **staging**."]);
  await operator.follow("New chat");
  await operator.say("Deploy the release");
  await operator.press("staging");
  await operator.fill({ "Why?": "To try it" });
  await operator.press("Answer");
  await operator.sees("This deploys to staging.");
  await operator.inspect("chat-question");
  await operator.press("Yes");
  await operator.sees('["staging","To try it",true]');
  await operator.sees("Deployed to staging.");
});

test("markup in a prompt, a tool's result and an answer stays text", async () => {
  const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
  const links = "[run](javascript:alert(1)) ![picture](https://example.com/p.png) **strong**";
  model.script({ tool: "word_count", input: { text: markup } }, [`${markup}\n\nInline ${markup} ${links}`]);
  await operator.follow("New chat");
  await operator.say(markup);
  const isInert = async () => {
    await page.locator("summary").click();
    await page.locator("pre", { hasText: `words in: ${markup}` }).waitFor();
    await operator.sees(`Inline ${markup} [run](javascript:alert(1)) picture strong`);
    assert.equal(await page.locator("main :is(img, script, [href^=javascript])").count(), 0);
    assert.equal(await page.locator(".prose strong").innerText(), "strong");
  };
  await isInert();
  await operator.follow("Timeline");
  await operator.sees("Tokens in");
  await isInert();
});

test("the list of runs is live and can be filtered, and a run shows its steps and costs", async () => {
  await operator.follow("Runs");
  await operator.sees("Deploy the release");
  await call("POST", "/api/v1/runs", { prompt: "Sent through the API", wait: true });
  await operator.sees("Sent through the API");
  await operator.inspect("runs");
  await operator.field("State").selectOption("failed");
  await page.getByText("Deploy the release").waitFor({ state: "detached" });
  assert.deepEqual(await page.locator("tbody a").allInnerTexts(), ["Count once more"]);
  await operator.fill({ Thread: "no such thread" });
  await operator.follow("Clear the filters");

  await operator.follow(/^How many words/);
  await operator.sees("That line has 4 words.");
  const titles = await page.locator(".timeline > li:has(.glyph)").allInnerTexts();
  assert.deepEqual(
    titles.map((text) => text.split("\n")[0]),
    ["Prompt", "Model request", "Tool call", "Model request"],
  );
  // Two requests, each of 1,000 tokens at $3 and 100 at $15 a million.
  await page.getByRole("definition").filter({ hasText: "$0.009" }).waitFor();
  await operator.inspect("run");
});
