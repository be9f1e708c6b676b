// Registering a file, and editing its entry.

import { Button, NativeSelect, SimpleGrid, Switch, TagsInput, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { Redirect, useLocation, useParams } from "wouter";
import { type Draft, useDraft } from "../../api/changes";
import type { Schemas } from "../../api/client";
import { DialogButton, DraftForm } from "../../parts/forms";
import { Page, Section } from "../../parts/Page";
import { Failure, Loaded, Notice } from "../../parts/states";
import { Check } from "./Check";
import { Health, Statuses } from "./Health";
import { nextVersion, type Registry, SAVE_NOTE, statusOf, useRegistry, useSaveRegistry, useStatuses } from "./registry";
import { TrustFields } from "./TrustFields";

type Entry = Schemas["PluginEntry"];

const BLANK: Entry = { id: "", version: "1", path: "", enabled: false, tools: [], execution: "read-only", grants: [] };

const ENGINES = [
  { value: "auto", label: "Automatic" },
  { value: "embedded", label: "Embedded (QuickJS)" },
  { value: "node", label: "Node" },
];

export function FilePage() {
  const { id } = useParams<{ id?: string }>();
  const [registry, statuses] = [useRegistry(), useStatuses()];
  const entry = registry.data?.value.plugins.find((it) => it.id === id);
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title={id ?? "Register a file"}
      about={!id && "Pier installs nothing. Put the extension on the server, read it, and name its entry file here."}
      actions={entry && <Statuses enabled={!!entry.enabled} />}
    >
      <Failure error={statuses.error} />
      <Loaded query={registry}>{(registry) => <Editor key={id} id={id} registry={registry} />}</Loaded>
    </Page>
  );
}

function Editor({ id, registry }: { id?: string; registry: Registry }) {
  const [, navigate] = useLocation();
  const save = useSaveRegistry();
  const status = statusOf(useStatuses().data, "file", id ?? "");
  const { plugins } = registry.value;
  const entry = plugins.find((it) => it.id === id);
  // If someone removes it meanwhile, the form stays.
  const [opened] = useState(entry);
  const saveAll = (revision: number, plugins: Entry[]) => save({ revision, value: { ...registry.value, plugins } });
  const draft = useDraft({ ...registry, value: entry ?? opened ?? BLANK }, async ({ revision, value }) => {
    const edited = { ...value, path: value.path.trim() };
    await saveAll(revision, entry ? plugins.with(plugins.indexOf(entry), edited) : [...plugins, edited]);
  });
  if (!id && draft.saving.isSuccess) return <Redirect to={`/plugins/file/${plugins.at(-1)?.id}`} replace />;
  if (id && !entry && !opened) return <Notice tone="warn">This workspace has no plugin of that name.</Notice>;

  const remove = async () => {
    await saveAll(
      registry.revision,
      plugins.filter((it) => it !== entry),
    );
    navigate("/plugins");
  };
  const version = entry && draft.value.version === entry.version ? nextVersion(entry.version) : draft.value.version;
  const pin = (
    <Button size="xs" w="fit-content" loading={draft.saving.isPending} onClick={() => draft.saving.mutate({ version })}>
      Pin as version {version}
    </Button>
  );
  return (
    <>
      <Health status={status} remedy={pin} />
      {id && !entry && <Notice tone="warn">Someone has removed this plugin. Saving registers it again.</Notice>}
      <DraftForm draft={draft} label={id ? undefined : "Register"} note={SAVE_NOTE}>
        <FileFields draft={draft} isNew={!id} />
        <Check draft={draft} />
        <TrustFields draft={draft} />
        <RunFields draft={draft} />
      </DraftForm>
      {entry && (
        <Section
          title="Remove"
          about="The file itself stays where it is."
          actions={
            <DialogButton danger label="Remove" title={`Remove ${id}?`} verb="Remove" act={remove}>
              <Text>Its tools leave the workspace, and the runs under way are stopped.</Text>
            </DialogButton>
          }
        />
      )}
    </>
  );
}

/** `/srv/weather/src/index.ts` suggests `weather`. */
function idFor(path: string): string {
  const names = path
    .trim()
    .replace(/\.\w*$/, "")
    .split("/");
  const name = names.findLast((name) => !["index", "main", "src", "dist", ""].includes(name)) ?? "";
  return name.replace(/[^\w.-]+/g, "-").slice(0, 64);
}

function FileFields({ draft: { value, set }, isNew }: { draft: Draft<Entry>; isNew: boolean }) {
  const follows = isNew && value.id === idFor(value.path);
  return (
    <Section title="File">
      <TextInput
        label="Path"
        description="The absolute path of a .ts, .js or .mjs file on the server."
        placeholder="/srv/plugins/weather.ts"
        classNames={{ input: "mono" }}
        value={value.path}
        onChange={({ target: { value: path } }) => set(follows ? { path, id: idFor(path) } : { path })}
        required
      />
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextInput
          label="Name"
          description={isNew ? "Letters, digits, hyphens, dots and underscores." : "It cannot be changed."}
          readOnly={!isNew}
          variant={isNew ? "default" : "filled"}
          value={value.id}
          onChange={(event) => set({ id: event.target.value })}
          required
        />
        <TextInput
          label="Version"
          description="Any label. A new one pins the files as they are now."
          value={value.version}
          onChange={(event) => set({ version: event.target.value })}
          required
        />
      </SimpleGrid>
    </Section>
  );
}

function RunFields({ draft: { value, set } }: { draft: Draft<Entry> }) {
  return (
    <Section title="In runs">
      <TagsInput
        label="Tools"
        description="Every tool that it registers. Runs fail if it registers another."
        placeholder="Type one, then Enter"
        splitChars={[",", " "]}
        value={value.tools}
        onChange={(tools) => set({ tools })}
      />
      <NativeSelect
        label="Engine"
        description="Automatic takes the embedded engine unless the file needs Node. Both are equally confined."
        data={ENGINES}
        value={value.engine}
        onChange={(event) => set({ engine: event.target.value })}
      />
      <Switch
        label="Enabled"
        description="Every member's runs in this workspace get it."
        checked={value.enabled}
        onChange={(event) => set({ enabled: event.target.checked })}
      />
    </Section>
  );
}
