import { createFetch } from "../../../runtime/fetch.ts";
import type { Peer } from "../../../runtime/peer.ts";
import { currentRealm, host } from "../../kernel.ts";

/** What follows from an answer belongs to the extension that asked, whichever has run since. */
const owned: Pick<Peer, "request" | "notify"> = {
  request(method, thread, value, options) {
    const realm = currentRealm();
    return host.peer.request(method, thread, value, { ...options, within: (handle) => realm.run(handle) });
  },
  notify: (...args) => host.peer.notify(...args),
};

export const fetch = createFetch(owned as Peer);
