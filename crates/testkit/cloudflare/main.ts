// A stand-in for Cloudflare's API and its authorization server. docs/cloudflare.md describes it.

import { type Incoming, type Matched, type Reply, serve, violation } from "../stand-in/server.ts";
import { dns, edit, store } from "./dns.ts";
import { authorize, revoke, token } from "./oauth.ts";
import { pages } from "./pages.ts";
import { failure, type Operation } from "./protocol.ts";
import { ACCOUNT, API_TOKEN, type Grant, newId, newState, OTHER_ACCOUNT, RECORD, ZONES, zoneOf } from "./state.ts";
import { zoneIn, zones } from "./zones.ts";

const state = newState();
const operations = Object.entries({ ...zones, ...dns, ...pages }).map(([name, operation]) => {
  const pattern = operation.route.replace(" ", " /client/v4").replaceAll(/:(\w+)/g, "(?<$1>[^/]+)");
  return { name, operation, pattern: new RegExp(`^${pattern}$`) };
});
/** By operation, the text of a 200 that takes the place of its next reply. */
const garbled = new Map<string, string>();

function runOperation(name: string, { needs, run }: Operation, params: Record<string, string>, incoming: Incoming) {
  const { method, url, headers } = incoming;
  const bearer = state.bearers.get(headers.authorization?.match(/^Bearer (.+)/)?.[1] ?? "");
  if (!bearer || bearer.grant.isRevoked || bearer.expiresAt < Date.now())
    return failure(401, 1000, "Invalid API Token");
  if (!bearer.grant.scopes.includes(needs)) return failure(403, 10000, "Authentication error");
  const body = headers["content-type"] === "application/json" ? JSON.parse(incoming.body.toString()) : null;
  const reply = run({ state, params, query: url.searchParams, body });
  if (method !== "GET") state.effects.push({ operation: name, params, body });
  const text = garbled.get(name);
  return garbled.delete(name) ? { status: 200, body: text } : reply;
}

function match(incoming: Incoming): Matched {
  const { method, url, headers, body } = incoming;
  const route = `${method} ${url.pathname}`;
  const form = new URLSearchParams(headers["content-type"]?.includes("x-www-form-urlencoded") ? body.toString() : "");
  const oauth = (operation: string, run: () => Reply) => ({
    operation,
    run,
    details: { grant: form.get("grant_type") },
  });
  if (route === "GET /oauth2/auth") return oauth("oauth.auth", () => authorize(state, url.searchParams));
  if (route === "POST /oauth2/token") return oauth("oauth.token", () => token(state, form, headers.authorization));
  if (route === "POST /oauth2/revoke") return oauth("oauth.revoke", () => revoke(state, form, headers.authorization));
  for (const { name, operation, pattern } of operations) {
    const found = pattern.exec(route);
    if (found) return { operation: name, run: () => runOperation(name, operation, { ...found.groups }, incoming) };
  }
  violation(`${route} is not served`);
  return { operation: "none", run: () => failure(400, 7000, "No route for that URI") };
}

const www = { state, params: { zone: ZONES.com, record: RECORD } };
const isLive = ({ grant }: { grant: Grant }) => !grant.isRevoked && grant.scopes.includes("offline_access");

serve({
  match,
  controls: {
    effects: () => state.effects,
    garble: ({ operation, body }) => void garbled.set(operation, body),
    addRecords: ({ records }) => records.map((body: object) => store({ ...www, body }).id),
    editRecord: (body) => edit({ ...www, body }),
    moveZone: () => Object.assign(zoneIn(www).zone.account, { id: OTHER_ACCOUNT }),
    addZones({ count }) {
      for (let at = 0; at < count; at++)
        state.zones.push({ zone: zoneOf(newId(), `${at}.example`, ACCOUNT), records: [] });
    },
    setScopes: ({ scopes }) => Object.assign(state.bearers.get(API_TOKEN)?.grant ?? {}, { scopes }),
    setOauth: (changes) => Object.assign(state.oauth, changes),
    liveTokens: () => [...state.bearers.values(), ...state.refreshTokens.values()].filter(isLive).length,
  },
  // A client that followed the redirect would commit a violation.
  failure: (status) => ({ ...failure(status, 10001, "WITHHELD-error"), headers: { location: "/elsewhere" } }),
  rateLimited: () => ({
    ...failure(429, 971, "Please wait and consider throttling your request speed"),
    headers: { "retry-after": "300" },
  }),
  describe: (url) => ({ apiUrl: `${url}/client/v4`, oauthUrl: `${url}/oauth2` }),
});
