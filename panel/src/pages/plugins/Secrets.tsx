import { TextInput } from "@mantine/core";
import { api, queries } from "../../api/client";
import { DialogButton, type Fields } from "../../parts/forms";
import { Section } from "../../parts/Page";
import { SecretList } from "../../parts/SecretList";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";

export function useSecrets() {
  const { here, workspace } = useSession();
  const named = (name: string) => ({ params: { path: { workspace: workspace.id, name } } });
  return {
    names: queries.useQuery("get", "/api/admin/workspaces/{workspace}/secrets", here),
    save: (name: string, value: string) =>
      api.PUT("/api/admin/workspaces/{workspace}/secrets/{name}", { ...named(name), body: { value } }),
    remove: (name: string) => api.DELETE("/api/admin/workspaces/{workspace}/secrets/{name}", named(name)),
  };
}

export function Secrets() {
  const { names, save, remove } = useSecrets();
  const add = (fields: Fields) => save(fields("name").trim(), fields("value"));
  return (
    <Section
      title="Secrets"
      about="Keys for the built-ins and their MCP servers. They are encrypted, and cannot be read back."
      actions={
        <DialogButton small label="Add a secret" title="Add a secret" verb="Save" act={add}>
          <TextInput name="name" label="Name" placeholder="GITHUB_TOKEN" autoComplete="off" required data-autofocus />
          <TextInput name="value" label="Value" type="password" autoComplete="off" required />
        </DialogButton>
      }
    >
      <Loaded query={names}>{(names) => <SecretList names={names} remove={remove} />}</Loaded>
    </Section>
  );
}
