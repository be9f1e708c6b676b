import { Checkbox, Stack, Switch, Text } from "@mantine/core";
import { useDraft } from "../../../../panel/src/api/changes";
import { api, queries } from "../../../../panel/src/api/client";
import { SAVE_NOTE } from "../../../../panel/src/pages/plugins/registry";
import { LIVE_MS } from "../../../../panel/src/parts/filters";
import { DraftForm } from "../../../../panel/src/parts/forms";
import { Page, Section } from "../../../../panel/src/parts/Page";
import { Failure, Loaded } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { Connection } from "./Connection";
import { Outcome } from "./Outcome";
import { type Edits, type FormProps, PATH, type View } from "./settings";

const ABOUT =
  "Members read zones, DNS records and Pages. Owners and admins may also change records and purge caches, once they have approved the exact change.";

export function CloudflarePage() {
  const view = queries.useQuery("get", PATH, useSession().here, { refetchInterval: LIVE_MS });
  return (
    <Page narrow back={["Plugins", "/plugins"]} title="Cloudflare" about={ABOUT}>
      <Loaded query={view}>{(view) => <Fields view={view} />}</Loaded>
    </Page>
  );
}

function Fields({ view }: { view: View }) {
  const { here } = useSession();
  const draft = useDraft<Edits>(view, ({ revision, value: { apiToken, clientSecret, ...value } }) => {
    const secret =
      value.authMethod === "oauth" ? { clientSecret: clientSecret || null } : { apiToken: apiToken || null };
    return api.PUT(PATH, { ...here, body: { revision, value, ...secret } });
  });
  return (
    <DraftForm draft={draft} note={SAVE_NOTE}>
      <Outcome view={view} />
      <Connection view={view} draft={draft} />
      {view.connection !== "disconnected" && <Access view={view} draft={draft} />}
    </DraftForm>
  );
}

function Access({ view, draft: { value, set } }: FormProps) {
  const offered = queries.useQuery("get", `${PATH}/zones`, useSession().here, { retry: false });
  const zones = offered.data?.zones ?? [];
  // A grant can be taken back even if Cloudflare no longer lists its zone.
  const unlisted = (view.value.zoneIds ?? []).filter((id) => !zones.some((zone) => zone.id === id));
  const choices = [...zones, ...unlisted.map((id) => ({ id, name: "" }))];
  return (
    <Section title="Access">
      <Switch label="Enabled" checked={value.enabled} onChange={(event) => set({ enabled: event.target.checked })} />
      <Checkbox.Group
        label="Zones"
        description="Up to 20. The agent reaches no other zone, whatever the token allows. Pages needs no grant."
        value={value.zoneIds}
        onChange={(zoneIds) => set({ zoneIds })}
      >
        <Stack gap="xs" mt="sm" mah={360} style={{ overflowY: "auto" }} aria-busy={offered.isPending || undefined}>
          {choices.map(({ id, name }) => (
            <Checkbox key={id} value={id} label={name || id} description={name && id} className="wrap" />
          ))}
        </Stack>
      </Checkbox.Group>
      {offered.data?.zones.length === 0 && <Text c="dimmed">The token sees no zone in this account.</Text>}
      {view.connection === "connected" && <Failure error={offered.error} />}
    </Section>
  );
}
