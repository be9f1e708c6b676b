import { Switch } from "@mantine/core";
import { useDraft } from "../../api/changes";
import { DraftForm } from "../../parts/forms";
import { Page, Section } from "../../parts/Page";
import { Loaded, Notice } from "../../parts/states";
import { DEFAULT_WORKSPACE, useSession } from "../../session/session";
import { type Registry, SAVE_NOTE, useRegistry, useSaveRegistry } from "./registry";

export function useCoreTools(registry?: Registry): boolean {
  const { workspace } = useSession();
  return registry?.value.coreTools ?? workspace.id === DEFAULT_WORKSPACE;
}

export function CoreToolsPage() {
  return (
    <Page narrow back={["Plugins", "/plugins"]} title="Core tools" about="The tools read, write, edit and bash.">
      <Loaded query={useRegistry()}>{(registry) => <Fields registry={registry} />}</Loaded>
    </Page>
  );
}

function Fields({ registry }: { registry: Registry }) {
  const draft = useDraft(registry, useSaveRegistry());
  const isOn = useCoreTools({ ...registry, value: draft.value });
  const isDefault = useSession().workspace.id === DEFAULT_WORKSPACE;
  return (
    <DraftForm draft={draft} note={SAVE_NOTE}>
      <Section title="Availability">
        <Switch label="Enabled" checked={isOn} onChange={(event) => draft.set({ coreTools: event.target.checked })} />
        <Notice tone={isDefault ? "warn" : "neutral"}>
          {isDefault
            ? "In the default workspace they have the access of the user who runs Pier, and every member's runs can use them."
            : "They are confined to this workspace's folder, with no network and none of Pier's variables."}
        </Notice>
      </Section>
    </DraftForm>
  );
}
