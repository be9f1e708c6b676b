// The authorization server: RFC 6749 with PKCE (7636), revocation (7009), and rotation as RFC 9700 advises.

import { createHash } from "node:crypto";
import type { Reply } from "../stand-in/server.ts";
import { CLIENT, type Grant, newId, SCOPES, type State } from "./state.ts";

const error = (status: number, error: string): Reply => ({ status, json: { error } });

/** The consent page, on which the person decides at once. */
export function authorize(state: State, query: URLSearchParams): Reply {
  const back = URL.parse(query.get("redirect_uri") ?? "");
  if (query.get("client_id") !== CLIENT.id || back?.hostname !== "127.0.0.1") return error(400, "invalid_client");
  const answer = (name: string, value: string): Reply => {
    back.search = new URLSearchParams({ [name]: value, state: query.get("state") ?? "" }).toString();
    return { status: 303, headers: { location: back.href } };
  };
  const [scopes, challenge] = [query.get("scope")?.split(" ") ?? [], query.get("code_challenge")];
  if (query.get("response_type") !== "code" || query.get("code_challenge_method") !== "S256" || !challenge) {
    return answer("error", "invalid_request");
  }
  if (!scopes.every((scope) => [...SCOPES, "offline_access"].includes(scope))) return answer("error", "invalid_scope");
  if (!state.oauth.consents) return answer("error", "access_denied");
  const code = `cf-code-${newId()}`;
  state.codes.set(code, { scopes, challenge, redirect: back.href });
  return answer("code", code);
}

function isClient(authorization = ""): boolean {
  const pair = Buffer.from(authorization.match(/^Basic (.+)/)?.[1] ?? "", "base64").toString();
  const [id, secret] = pair.split(":").map((half) => new URLSearchParams(`half=${half}`).get("half"));
  return id === CLIENT.id && secret === CLIENT.secret;
}

function issue(state: State, grant: Grant): Reply {
  const [access_token, expires_in] = [`cf-access-${newId()}`, state.oauth.lifetimeSeconds];
  const refresh_token = grant.scopes.includes("offline_access") ? `cf-refresh-${newId()}` : undefined;
  state.bearers.set(access_token, { grant, expiresAt: Date.now() + expires_in * 1000 });
  if (refresh_token) state.refreshTokens.set(refresh_token, { grant, isUsed: false });
  const scope = grant.scopes.join(" ");
  return { status: 200, json: { token_type: "bearer", access_token, refresh_token, expires_in, scope } };
}

export function token(state: State, form: URLSearchParams, authorization?: string): Reply {
  if (!isClient(authorization)) return error(401, "invalid_client");
  if (form.get("grant_type") === "authorization_code") {
    const code = state.codes.get(form.get("code") ?? "");
    state.codes.delete(form.get("code") ?? "");
    const verifier = form.get("code_verifier") ?? "";
    const isProven =
      /^[\w.~-]{43,128}$/.test(verifier) &&
      code?.challenge === createHash("sha256").update(verifier).digest("base64url");
    if (!code || !isProven || code.redirect !== form.get("redirect_uri")) return error(400, "invalid_grant");
    return issue(state, { scopes: code.scopes, isRevoked: false });
  }
  if (form.get("grant_type") !== "refresh_token") return error(400, "unsupported_grant_type");
  const refresh = state.refreshTokens.get(form.get("refresh_token") ?? "");
  // A second use looks like theft, and ends the whole grant.
  if (refresh?.isUsed) refresh.grant.isRevoked = true;
  if (!refresh || refresh.grant.isRevoked) return error(400, "invalid_grant");
  refresh.isUsed = true;
  return issue(state, refresh.grant);
}

export function revoke(state: State, form: URLSearchParams, authorization?: string): Reply {
  if (!isClient(authorization)) return error(401, "invalid_client");
  const token = form.get("token") ?? "";
  state.refreshTokens.delete(token);
  state.bearers.delete(token);
  return { status: 200 };
}
