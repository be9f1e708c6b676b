// DNS records, with the rules by which Cloudflare refuses and respells them.

import { isIPv4, isIPv6 } from "node:net";
import type { RecordCreateParams, RecordDeleteResponse, RecordListParams } from "cloudflare/resources/dns/records";
import { type Call, type Operations, objectOf, onlyKnown, paged, refusal, success } from "./protocol.ts";
import { type DnsRecord, newId } from "./state.ts";
import { isWithin, zoneIn } from "./zones.ts";

type Change = Pick<Call, "state" | "params" | "body">;

const isHost = (text: string) => /^[\w-]+(\.[\w-]+)+$/.test(text);
const CONTENTS: Record<DnsRecord["type"], (content: string) => boolean> = {
  A: isIPv4,
  AAAA: isIPv6,
  CNAME: isHost,
  MX: (content) => content === "." || isHost(content),
  TXT: (content) => content.length > 0 && content.length <= 4096,
};

function recordIn(call: Pick<Call, "state" | "params">): DnsRecord {
  const record = zoneIn(call).records.find(({ id }) => id === call.params.record);
  if (!record) throw refusal(404, 81044, "Record does not exist.");
  return record;
}

const quoted = (text: string): string =>
  text.startsWith('"') ? text : (text.match(/.{1,255}/gs) ?? []).map((part) => JSON.stringify(part)).join(" ");

/** Adds a record, or puts the changed one in the place of `before`. */
export function store(call: Change, before?: DnsRecord): DnsRecord {
  const { zone, records } = zoneIn(call);
  const fields = objectOf(call.body);
  const known = ["type", "name", "content", "ttl", "proxied", "priority", "comment"] as const;
  onlyKnown<RecordCreateParams.MXRecord>(Object.keys(fields), [...known]);
  // Two changes within a millisecond still differ.
  const modified_on = new Date(Math.max(Date.now(), before ? Date.parse(before.modified_on) + 1 : 0)).toISOString();
  const fresh = { id: newId(), proxied: false, meta: {}, created_on: modified_on };
  const record = { ...fresh, ...before, ...fields, modified_on } as DnsRecord;

  record.proxiable = ["A", "AAAA", "CNAME"].includes(record.type);
  if (typeof record.name !== "string") throw refusal(400, 9000, "DNS name is invalid.");
  if (!CONTENTS[record.type]?.(record.content ?? "")) throw refusal(400, 9005, "Content is invalid.");
  if (record.proxied && !record.proxiable) throw refusal(400, 9004, "This record type cannot be proxied.");
  if (record.ttl !== 1 && !(record.ttl >= 60 && record.ttl <= 86_400)) throw refusal(400, 9021, "Invalid TTL.");
  if (record.type === "MX" && record.priority === undefined) throw refusal(400, 9100, "priority is required.");

  record.name = record.name.toLowerCase();
  if (!isWithin(record.name, zone.name)) record.name += `.${zone.name}`;
  if (record.proxied) record.ttl = 1;
  if (record.type === "TXT") record.content = quoted(record.content ?? "");

  for (const other of records.filter((it) => it !== before && it.name === record.name)) {
    if (other.type === record.type && other.content === record.content) {
      throw refusal(400, 81058, "An identical record already exists.");
    }
    if (other.proxiable && record.proxiable && [other.type, record.type].includes("CNAME")) {
      throw refusal(400, 81053, "An A, AAAA, or CNAME record with that host already exists.");
    }
  }
  records.splice(before ? records.indexOf(before) : records.length, 1, record);
  return record;
}

export const edit = (call: Change): DnsRecord => store(call, recordIn(call));

export const dns: Operations = {
  "dns.records.list": {
    route: "GET /zones/:zone/dns_records",
    needs: "dns.read",
    run(call) {
      onlyKnown<RecordListParams>(call.query.keys(), ["name", "type", "page", "per_page"]);
      const [name, type] = [call.query.get("name.exact"), call.query.get("type")];
      const listed = zoneIn(call).records.filter((it) => (!name || it.name === name) && (!type || it.type === type));
      return paged(listed, call.query, { usual: 100, most: 5_000_000 });
    },
  },
  "dns.records.get": {
    route: "GET /zones/:zone/dns_records/:record",
    needs: "dns.read",
    run: (call) => success(recordIn(call)),
  },
  "dns.records.create": {
    route: "POST /zones/:zone/dns_records",
    needs: "dns.write",
    run: (call) => success(store(call)),
  },
  "dns.records.edit": {
    route: "PATCH /zones/:zone/dns_records/:record",
    needs: "dns.write",
    run: (call) => success(edit(call)),
  },
  "dns.records.delete": {
    route: "DELETE /zones/:zone/dns_records/:record",
    needs: "dns.write",
    run(call) {
      const [{ records }, record] = [zoneIn(call), recordIn(call)];
      records.splice(records.indexOf(record), 1);
      return success<RecordDeleteResponse>({ id: record.id });
    },
  },
};
