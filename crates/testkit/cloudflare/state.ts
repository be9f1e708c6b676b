// The stand-in's world: two accounts, their zones, and the credentials that reach them.

import { randomBytes } from "node:crypto";
import type { Account } from "cloudflare/resources/accounts/accounts";
import type { RecordResponse } from "cloudflare/resources/dns/records";
import type { Zone } from "cloudflare/resources/zones/zones";

export const ACCOUNT = "a".repeat(32);
export const OTHER_ACCOUNT = "b".repeat(32);
/** example.com and example.org are the account's, and example.net is the other's. */
export const ZONES = { com: "1".repeat(32), org: "2".repeat(32), net: "3".repeat(32) };
/** The A record of www.example.com. */
export const RECORD = "c".repeat(32);
export const API_TOKEN = "cf-api-token-Zk3v9Qx7Lm2Rt8Wy";
export const CLIENT = { id: "pier-client", secret: "cf-client:secret+Hq4n/7Bd2Xs" };
export const SCOPES = ["account.read", "zone.read", "dns.read", "dns.write", "page.read", "cache.purge"];
export const CREATED = "2026-01-01T00:00:00.000Z";

export type DnsRecord =
  | RecordResponse.ARecord
  | RecordResponse.AAAARecord
  | RecordResponse.CNAMERecord
  | RecordResponse.TXTRecord
  | RecordResponse.MXRecord;

/** One consent, with all the tokens that descend from it. */
export interface Grant {
  scopes: string[];
  isRevoked: boolean;
}

export interface State {
  accounts: Account[];
  zones: { zone: Zone; records: DnsRecord[] }[];
  /** The writes that took effect, in order. */
  effects: { operation: string; params: object; body: unknown }[];
  bearers: Map<string, { grant: Grant; expiresAt: number }>;
  refreshTokens: Map<string, { grant: Grant; isUsed: boolean }>;
  codes: Map<string, { scopes: string[]; challenge: string; redirect: string }>;
  oauth: { consents: boolean; lifetimeSeconds: number };
}

export const newId = (): string => randomBytes(16).toString("hex");

export function zoneOf(id: string, name: string, account: string): Zone {
  return {
    id,
    name,
    account: { id: account },
    status: "active",
    name_servers: ["one.ns.cloudflare.com", "two.ns.cloudflare.com"],
    activated_on: CREATED,
    created_on: CREATED,
    modified_on: CREATED,
    development_mode: 0,
    meta: {},
    original_dnshost: null,
    original_name_servers: null,
    original_registrar: null,
    owner: { type: "user" },
    plan: { name: "Free Website" },
    verification_key: "WITHHELD-verification",
  };
}

export function newState(): State {
  const www: DnsRecord = {
    id: RECORD,
    type: "A",
    name: "www.example.com",
    content: "192.0.2.1",
    ttl: 300,
    proxied: false,
    proxiable: true,
    comment: "WITHHELD-comment",
    meta: {},
    created_on: CREATED,
    modified_on: CREATED,
  };
  // As in Cloudflare's templates, the API token cannot read the account itself.
  const grant = { scopes: SCOPES.filter((scope) => scope !== "account.read"), isRevoked: false };
  return {
    accounts: [ACCOUNT, OTHER_ACCOUNT].map((id) => ({ id, name: "Example", type: "standard" })),
    zones: [
      { zone: zoneOf(ZONES.com, "example.com", ACCOUNT), records: [www] },
      { zone: zoneOf(ZONES.org, "example.org", ACCOUNT), records: [] },
      { zone: zoneOf(ZONES.net, "example.net", OTHER_ACCOUNT), records: [] },
    ],
    effects: [],
    bearers: new Map([[API_TOKEN, { grant, expiresAt: Infinity }]]),
    refreshTokens: new Map(),
    codes: new Map(),
    oauth: { consents: true, lifetimeSeconds: 3600 },
  };
}
