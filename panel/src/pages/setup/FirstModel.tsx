import { Anchor, Button, Group } from "@mantine/core";
import { Link } from "wouter";
import { Doorway } from "../../session/Doorway";
import { ModelForm } from "../settings/ModelForm";
import { TestResult, useModelTest } from "../settings/ModelTest";
import { Progress } from "./Progress";

export function FirstModel() {
  const test = useModelTest();
  if (test.isSuccess) {
    return (
      <Doorway
        title="Your agent is ready"
        about="Give it a Pi extension next. Pier confines it to what you allow."
        above={<Progress step={2} />}
      >
        <TestResult test={test} />
        <Group gap="sm">
          <Button component={Link} href="/plugins/new">
            Register an extension
          </Button>
          <Button component={Link} href="/chat" variant="default">
            Start a chat
          </Button>
        </Group>
      </Doorway>
    );
  }
  return (
    <Doorway
      title="Choose a model"
      about="Pier sends it one short request, to see that the key works."
      above={<Progress step={test.isPending ? 2 : 1} />}
    >
      <ModelForm label="Save and test" onSaved={test.mutate} />
      <TestResult test={test} />
      <Anchor component={Link} href="/chat" c="dimmed" w="fit-content">
        Skip for now
      </Anchor>
    </Doorway>
  );
}
