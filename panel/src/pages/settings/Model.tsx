import { Button, Stack } from "@mantine/core";
import { api, queries } from "../../api/client";
import { Section } from "../../parts/Page";
import { SecretList } from "../../parts/SecretList";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";
import { ModelForm } from "./ModelForm";
import { TestResult, useModelTest } from "./ModelTest";

export function Model() {
  const { here, workspace } = useSession();
  const test = useModelTest();
  const keys = queries.useQuery("get", "/api/admin/workspaces/{workspace}/keys", here);
  const remove = (provider: string) =>
    api.DELETE("/api/admin/workspaces/{workspace}/keys/{provider}", {
      params: { path: { workspace: workspace.id, provider } },
    });
  return (
    <Stack>
      <Section title="Model" about="New runs use it. Runs under way keep the one that they started with.">
        <ModelForm onSaved={test.reset} />
      </Section>
      <Section
        title="Test"
        about="Sends the saved model one short request."
        actions={
          <Button variant="default" loading={test.isPending} onClick={() => test.mutate()}>
            Send a test request
          </Button>
        }
      >
        <TestResult test={test} />
      </Section>
      <Section title="Saved keys" about="They are encrypted, and cannot be read back.">
        <Loaded query={keys}>{(names) => <SecretList names={names} remove={remove} />}</Loaded>
      </Section>
    </Stack>
  );
}
