// Who a request comes from, and what they may do.

import { randomBytes, verify } from "node:crypto";
import { app, installation, type Permissions, type Repository, refuse, type User } from "./state.ts";

export interface Token {
  expires: number;
  /** Set for a person's token, which has no permissions here. */
  user?: User;
  permissions: Permissions;
  /** Unset for all of the installation's. */
  repositories?: number[];
}

export const tokens = new Map<string, Token>();
const LEVELS = ["read", "write", "admin"];

export function issueToken(prefix: string, token: Omit<Token, "expires">): { secret: string; expires: number } {
  const [secret, expires] = [`${prefix}_${randomBytes(18).toString("hex")}`, Date.now() + 3_600_000];
  tokens.set(secret, { ...token, expires });
  return { secret, expires };
}

/** The API's requests carry it as a bearer token, and git's as a password. */
export function secretIn(authorization: string | undefined): string | undefined {
  const [scheme = "", value] = authorization?.split(" ") ?? [];
  if (scheme.toLowerCase() !== "basic") return value;
  return Buffer.from(value ?? "", "base64")
    .toString()
    .split(":")[1];
}

/** Nothing for an anonymous request. */
export function authenticate(secret: string | undefined): Token | undefined {
  if (secret === undefined) return undefined;
  const token = tokens.get(secret);
  if (!token || token.expires <= Date.now() || (!token.user && installation.removed)) refuse(401, "Bad credentials");
  if (!token.user && installation.suspended) refuse(403, "This installation has been suspended");
  return token;
}

export function authenticateApp(jwt: string | undefined): void {
  const [header = "", payload = "", signature = ""] = jwt?.split(".") ?? [];
  const decode = (part: string) => JSON.parse(Buffer.from(part, "base64url").toString());
  const signed = verify(
    "sha256",
    Buffer.from(`${header}.${payload}`),
    app.publicKey,
    Buffer.from(signature, "base64url"),
  );
  if (!signed || decode(header).alg !== "RS256") refuse(401, "A JSON web token could not be decoded");
  const [{ iss, iat, exp }, now] = [decode(payload), Date.now() / 1000];
  if (iss !== app.clientId && `${iss}` !== `${app.id}`) refuse(401, "'Issuer' claim ('iss') must be an Integer");
  if (!Number.isInteger(iat) || iat > now) refuse(401, "'Issued at' claim ('iat') must be an Integer in the past");
  if (!Number.isInteger(exp) || exp <= now) refuse(401, "'Expiration time' claim ('exp') must be in the future");
  if (exp > now + 600) refuse(401, "'Expiration time' claim ('exp') is too far in the future");
}

/** `need` is such as `issues:write`. */
export function allows(permissions: Permissions, need: string): boolean {
  const [name = "", level = ""] = need.split(":");
  return LEVELS.indexOf(permissions[name] ?? "") >= LEVELS.indexOf(level);
}

/** One of `needs` is enough. A private repository that the token does not reach is said not to exist. */
export function authorise(token: Token | undefined, repo: Repository, needs: string[]): void {
  if (!repo.private && needs.some((need) => need.endsWith(":read"))) return;
  const reaches = token && !token.user && repo.granted && (token.repositories?.includes(repo.id) ?? true);
  if (!reaches && repo.private) refuse(404, "Not Found");
  if (!token) refuse(401, "Requires authentication");
  const isAllowed = (need: string) => allows(token.permissions, need) && allows(installation.permissions, need);
  if (!reaches || !needs.some(isAllowed)) refuse(403, "Resource not accessible by integration");
}
