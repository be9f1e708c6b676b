import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ACCOUNT, API_TOKEN, CLIENT, RECORD, ZONES } from "../../crates/testkit/cloudflare/state.ts";
import { type StandIn, startStandIn } from "../../crates/testkit/stand-in/start.ts";
import { model, operator } from "./support/stage.ts";

const { page } = operator;
let cloudflare: StandIn & { apiUrl: string; oauthUrl: string };
after(() => cloudflare?.stop());

async function disconnect(): Promise<void> {
  await operator.press("Disconnect");
  await operator.confirm("Disconnect");
  await operator.sees("Not connected");
}

/** The consent page is the one other host that the browser may visit. */
async function consent(button: string, outcome: string): Promise<void> {
  await operator.press(button);
  await page.waitForURL(`**/plugins/cloudflare?outcome=${outcome}`);
  const visited = operator.incidents.splice(0).map((url) => url.split("?")[0]);
  assert.deepEqual(visited, [`${cloudflare.oauthUrl}/auth`]);
}

test("Cloudflare is connected with a token, and a zone is granted by its name", async () => {
  cloudflare = await startStandIn("cloudflare");
  await operator.open("/plugins");
  await operator.follow(/^Cloudflare/);
  await page.getByText("Addresses").click();
  await operator.fill({ "API URL": cloudflare.apiUrl, "Account ID": "example.com", "API token": API_TOKEN });
  await operator.press("Save");
  await operator.sees("must be 32 hexadecimal digits");
  await operator.fill({ "Account ID": ACCOUNT });
  await operator.save();
  assert.equal(await operator.field("API token").inputValue(), "");

  await operator.field("example.com").check();
  await page.getByRole("switch", { name: "Enabled" }).check();
  await operator.save();
  await operator.inspect("cloudflare-token");
});

test("a DNS change is approved in the chat", async () => {
  const record = { type: "A", name: "www.example.com", content: "192.0.2.2", ttl: 60, proxied: false };
  const input = { action: "update_dns_record", zoneId: ZONES.com, recordId: RECORD, record };
  model.script({ tool: "propose_cloudflare_action", input });
  await operator.open("/chat");
  await operator.say("Point www at 192.0.2.2");
  await operator.sees("Content: 192.0.2.1");
  await operator.inspect("cloudflare-approval");
  assert.deepEqual(await cloudflare.call("effects"), []);
  await operator.press("Approve");
  await operator.sees("Changed the A record www.example.com");
  const params = { zone: ZONES.com, record: RECORD };
  assert.deepEqual(await cloudflare.call("effects"), [{ operation: "dns.records.edit", params, body: record }]);
});

test("OAuth is refused, connected, lost, reconnected and revoked", async () => {
  await operator.open("/plugins/cloudflare");
  await disconnect();
  await operator.sees("the token may still work");
  await operator.field("OAuth").check();
  await page.getByText("Addresses").click();
  await operator.fill({ "OAuth URL": cloudflare.oauthUrl, "Client ID": CLIENT.id, "Client secret": CLIENT.secret });
  await operator.fill({ Scopes: "zone.read" });
  await page.keyboard.press("Enter");
  await operator.save();

  await cloudflare.call("setOauth", { consents: false });
  await consent("Connect", "cloudflare_consent_refused");
  await operator.sees("Consent was refused");

  // Listing the zones has to renew this token, and fails to.
  await cloudflare.call("setOauth", { consents: true, lifetimeSeconds: 1 });
  await cloudflare.call("fault", { operation: "oauth.token", skip: 1, status: 500 });
  await consent("Connect", "connected");
  await operator.sees("Reconnect needed");
  await operator.open("/plugins/cloudflare");
  await operator.inspect("cloudflare-reconnect");

  await cloudflare.call("setOauth", { lifetimeSeconds: 3600 });
  await consent("Reconnect", "connected");
  await operator.sees("example.org");
  await operator.inspect("cloudflare-oauth");
  await disconnect();
  await operator.sees("Cloudflare has revoked the tokens.");
});
