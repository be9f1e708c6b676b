// Accounts, zones and their caches.

import type { CachePurgeParams, CachePurgeResponse } from "cloudflare/resources/cache/cache";
import type { ZoneListParams } from "cloudflare/resources/zones/zones";
import { type Call, type Operations, objectOf, onlyKnown, paged, refusal, success } from "./protocol.ts";

type Purge = CachePurgeParams.CachePurgeEverything & CachePurgeParams.CachePurgeSingleFile;

export function accountIn({ state, params }: Call) {
  const account = state.accounts.find(({ id }) => id === params.account);
  if (!account) throw refusal(403, 9109, "Unauthorized to access requested resource");
  return account;
}

export function zoneIn({ state, params }: Pick<Call, "state" | "params">) {
  const found = state.zones.find(({ zone }) => zone.id === params.zone);
  if (!found) throw refusal(404, 7003, "Could not route to the zone, perhaps your object identifier is invalid?");
  return found;
}

export const isWithin = (name: string, zone: string): boolean => name === zone || name.endsWith(`.${zone}`);

export const zones: Operations = {
  "accounts.get": { route: "GET /accounts/:account", needs: "account.read", run: (call) => success(accountIn(call)) },
  "zones.get": { route: "GET /zones/:zone", needs: "zone.read", run: (call) => success(zoneIn(call).zone) },
  "zones.list": {
    route: "GET /zones",
    needs: "zone.read",
    run({ state, query }) {
      onlyKnown<ZoneListParams>(query.keys(), ["account", "page", "per_page"]);
      const account = query.get("account.id");
      const listed = state.zones.map(({ zone }) => zone).filter((zone) => !account || zone.account.id === account);
      return paged(listed, query, { usual: 20, most: 50 });
    },
  },
  "cache.purge": {
    route: "POST /zones/:zone/purge_cache",
    needs: "cache.purge",
    run(call) {
      const { zone } = zoneIn(call);
      const body: Omit<Purge, "zone_id"> = objectOf(call.body);
      onlyKnown<Purge>(Object.keys(body), ["files", "purge_everything"]);
      const { files = [], purge_everything = false } = body;
      if (purge_everything === files.length > 0) {
        throw refusal(400, 1012, 'Request must contain one of "purge_everything" or "files"');
      }
      if (files.length > 100 || !files.every((file) => isWithin(URL.parse(file)?.hostname ?? "", zone.name))) {
        throw refusal(400, 1016, "One or more errors were encountered in the list of files");
      }
      return success<CachePurgeResponse>({ id: zone.id });
    },
  },
};
