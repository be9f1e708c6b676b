// Holds the stand-in to Cloudflare's own client: whatever Pier's tests rely on, that client must find there too.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { after, test } from "node:test";
import {
  AuthenticationError,
  BadRequestError,
  NotFoundError,
  PermissionDeniedError,
  RateLimitError,
} from "cloudflare/core/error";
import { BaseAccounts } from "cloudflare/resources/accounts/accounts";
import { BaseCache } from "cloudflare/resources/cache/cache";
import { BaseRecords } from "cloudflare/resources/dns/records";
import { BaseDeployments } from "cloudflare/resources/pages/projects/deployments/deployments";
import { BaseProjects } from "cloudflare/resources/pages/projects/projects";
import { BaseZones } from "cloudflare/resources/zones/zones";
import { createClient } from "cloudflare/tree-shakable";
import { startStandIn } from "../stand-in/start.ts";
import { API_TOKEN, ACCOUNT as account_id, CLIENT, ZONES } from "./state.ts";

const standIn = await startStandIn<{ apiUrl: string; oauthUrl: string }>("cloudflare");
after(() => standIn.stop());

const resources = [BaseAccounts, BaseCache, BaseRecords, BaseDeployments, BaseProjects, BaseZones];
const clientOf = (apiToken: string) => createClient({ resources, apiToken, baseURL: standIn.apiUrl, maxRetries: 0 });
const client = clientOf(API_TOKEN);
const zone_id = ZONES.com;

async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

test("it pages through zones, projects and deployments", async () => {
  const zones = await all(client.zones.list({ account: { id: account_id } }));
  assert.deepEqual(
    zones.map(({ name }) => name),
    ["example.com", "example.org"],
  );
  assert.deepEqual(await client.zones.get({ zone_id }), zones[0]);
  assert.equal((await all(client.pages.projects.list({ account_id }))).length, 12);
  const deployments = await all(client.pages.projects.deployments.list("site-2", { account_id, per_page: 20 }));
  assert.equal(new Set(deployments.map(({ id }) => id)).size, 23);
});

test("it creates, finds, edits and deletes a record, and purges", async () => {
  const { records } = client.dns;
  const record = { zone_id, type: "A", name: "api.example.com", content: "192.0.2.7", ttl: 60 } as const;
  const created = await records.create(record);
  assert.deepEqual(await all(records.list({ zone_id, type: "A", name: { exact: record.name } })), [created]);
  await assert.rejects(
    records.create(record),
    (error) => error instanceof BadRequestError && error.errors[0]?.code === 81058,
  );
  const edited = await records.edit(created.id, { ...record, proxied: true });
  assert.deepEqual([edited.ttl, edited.modified_on > created.modified_on], [1, true]);
  assert.deepEqual(await records.get(created.id, { zone_id }), edited);
  assert.deepEqual(await records.delete(created.id, { zone_id }), { id: created.id });
  await assert.rejects(records.get(created.id, { zone_id }), NotFoundError);

  assert.deepEqual(await client.cache.purge({ zone_id, files: ["https://example.com/a"] }), { id: zone_id });
  assert.deepEqual(await client.cache.purge({ zone_id, purge_everything: true }), { id: zone_id });
  await assert.rejects(client.cache.purge({ zone_id }), BadRequestError);
});

test("it understands the refusals", async () => {
  await assert.rejects(clientOf("unknown").zones.get({ zone_id }), AuthenticationError);
  await assert.rejects(client.accounts.get({ account_id }), PermissionDeniedError);
  await standIn.call("fault", { operation: "zones.get", rateLimit: true });
  await assert.rejects(client.zones.get({ zone_id }), RateLimitError);
});

test("a code needs its verifier, and a refresh token that is used twice ends the grant", async () => {
  const [code_verifier, redirect_uri] = ["v".repeat(43), `${standIn.url}/back`];
  async function post(form: Record<string, string>) {
    const headers = { authorization: `Basic ${btoa(`${CLIENT.id}:${encodeURIComponent(CLIENT.secret)}`)}` };
    const reply = await fetch(`${standIn.oauthUrl}/token`, {
      method: "POST",
      headers,
      body: new URLSearchParams(form),
    });
    return (await reply.json()) as { access_token: string; refresh_token: string; error?: string };
  }
  async function exchange(verifier: string) {
    const query = new URLSearchParams({
      response_type: "code",
      client_id: CLIENT.id,
      redirect_uri,
      scope: "account.read offline_access",
      code_challenge_method: "S256",
      code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
    });
    const { headers } = await fetch(`${standIn.oauthUrl}/auth?${query}`, { redirect: "manual" });
    const code = new URL(headers.get("location") ?? "").searchParams.get("code") ?? "";
    return post({ grant_type: "authorization_code", code, redirect_uri, code_verifier: verifier });
  }
  assert.equal((await exchange("w".repeat(43))).error, "invalid_grant");
  const renewal = { grant_type: "refresh_token", refresh_token: (await exchange(code_verifier)).refresh_token };
  const { accounts } = clientOf((await post(renewal)).access_token);
  assert.equal((await accounts.get({ account_id })).id, account_id);
  assert.equal((await post(renewal)).error, "invalid_grant");
  await assert.rejects(accounts.get({ account_id }), AuthenticationError);
});
