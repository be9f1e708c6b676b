import { useSearchParams } from "wouter";
import { Notice } from "../../../../panel/src/parts/states";
import type { View } from "./settings";

/** The address only picks one of these, so a link cannot put words on the page. */
const FAILURES = new Map([
  ["cloudflare_consent_refused", "Consent was refused, or the client may not ask for these scopes."],
  ["cloudflare_oauth_failed", "Cloudflare issued no renewable token. Check the client's secret and its grant types."],
  ["cloudflare_access_denied", "The consent does not cover this account."],
  ["oauth_state_invalid", "The attempt has expired, was used already, or began in another login."],
  ["version_conflict", "The settings changed while you were away."],
]);

/** How the last trip to Cloudflare's consent page ended. */
export function Outcome({ view }: { view: View }) {
  const outcome = useSearchParams()[0].get("outcome");
  if (outcome === "connected") {
    const isNext = view.connection === "connected" && view.value.zoneIds?.length === 0;
    return isNext && <Notice tone="good">Cloudflare is connected. Now choose its zones.</Notice>;
  }
  return (
    outcome && (
      <Notice tone="bad" title="Connecting failed">
        {FAILURES.get(outcome) ?? "Cloudflare could not confirm the account. Check its ID, and try again."}
      </Notice>
    )
  );
}
