import { Stack, Text, TextInput } from "@mantine/core";
import { api, queries } from "../../api/client";
import { DialogButton, type Fields } from "../../parts/forms";
import { Section } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { DEFAULT_WORKSPACE, useSession } from "../../session/session";
import { Pause } from "./Pause";

export function Workspace() {
  const { here, is, workspace, restart } = useSession();
  const settings = queries.useQuery("get", "/api/admin/workspaces/{workspace}/settings", here);
  const isDefault = workspace.id === DEFAULT_WORKSPACE;
  const remove = async (fields: Fields) => {
    if (fields("name").trim() !== workspace.name) throw new Error("that is not the workspace's name");
    await api.DELETE("/api/admin/workspaces/{workspace}", here);
    await restart();
  };
  return (
    <Stack>
      <Section title="Workspace id" about="The admin API and plugin manifests name the workspace by it.">
        <Text className="mono">{workspace.id}</Text>
      </Section>
      <Loaded query={settings}>
        {({ revision, value }) => (
          <Pause
            what="this workspace"
            paused={value.paused ?? false}
            set={(paused) =>
              api.PUT("/api/admin/workspaces/{workspace}/settings", {
                ...here,
                body: { revision, value: { ...value, paused } },
              })
            }
          />
        )}
      </Loaded>
      {is("operator") && (
        <Section
          title="Delete this workspace"
          about={isDefault ? "The default workspace cannot be deleted." : "With its runs, members, keys and files."}
          actions={
            !isDefault && (
              <DialogButton danger label="Delete" title="Delete this workspace?" verb="Delete for good" act={remove}>
                <Text>Its runs are stopped, and all that it holds is erased. This cannot be undone.</Text>
                <TextInput name="name" label={`Type ${workspace.name} to confirm`} autoComplete="off" data-autofocus />
              </DialogButton>
            )
          }
        />
      )}
    </Stack>
  );
}
