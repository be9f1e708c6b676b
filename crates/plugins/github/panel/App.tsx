// The GitHub App: having GitHub make one, entering one by hand, and removing it.

import { Button, Group, PasswordInput, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useAction } from "../../../../panel/src/api/changes";
import { api, bodyOf, type Schemas } from "../../../../panel/src/api/client";
import { Dialog, DialogButton, type Fields, Form } from "../../../../panel/src/parts/forms";
import { Section } from "../../../../panel/src/parts/Page";
import { Failure, Notice } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { GITHUB, type Github } from "./github";

type App = Schemas["GithubApp"];

export function NoApp({ github }: { github: Github }) {
  const { here } = useSession();
  const creating = useAction(async (fields: Fields) => {
    const body = { organization: fields("organization"), webUrl: fields("webUrl") };
    location.assign((await bodyOf(api.POST(`${GITHUB}/manifest`, { ...here, body }))).url);
  });
  return (
    <Section
      title="App"
      about="Pier reaches GitHub as an App that you own. GitHub can create it now, with the permissions that it needs."
    >
      <Form onSubmit={creating.mutate}>
        <TextInput
          name="organization"
          label="Organization"
          description="The one that has the repositories. Leave it empty for your personal account."
          autoComplete="off"
        />
        <WebUrl />
        <Failure error={creating.error} />
        <Group gap="sm">
          <Button type="submit" loading={creating.isPending}>
            Create on GitHub
          </Button>
          <ByHand label="Enter an existing App" github={github} />
        </Group>
      </Form>
    </Section>
  );
}

export function AppSection({ github, app }: { github: Github; app: App }) {
  const { params } = useSession().here;
  const remove = () => api.DELETE(`${GITHUB}/app`, { params: { ...params, query: { revision: github.revision } } });
  const actions = (
    <Group gap="xs">
      <ByHand label="Edit" github={github} app={app} />
      <DialogButton danger label="Remove" title="Remove the App" verb="Remove" act={remove}>
        <Text>
          Pier forgets its secrets and the chosen repositories. The App stays on GitHub until you delete it there.
        </Text>
      </DialogButton>
    </Group>
  );
  return (
    <Section title="App" about={`${app.slug} on ${new URL(app.webUrl).host}`} actions={actions}>
      <Addresses github={github} />
      {!github.hasWebhookSecret && (
        <Notice tone="neutral">It has no webhook secret, so Review Bot hears nothing from GitHub.</Notice>
      )}
    </Section>
  );
}

function ByHand({ label, github, app }: { label: string; github: Github; app?: App }) {
  const { here } = useSession();
  const [opened, { open, close }] = useDisclosure();
  const save = (fields: Fields) => {
    const names = ["webUrl", "apiUrl", "privateKey", "clientSecret", "webhookSecret"];
    const texts = Object.fromEntries(names.map((name) => [name, fields(name)]));
    const body = { ...texts, clientId: fields("clientId"), revision: github.revision };
    return api.PUT(`${GITHUB}/app`, { ...here, body });
  };
  const secret = (isSaved: boolean) => ({ placeholder: isSaved ? "Saved. Leave it empty to keep it." : undefined });
  return (
    <>
      <Button variant="default" onClick={open}>
        {label}
      </Button>
      <Dialog opened={opened} close={close} title="The App's credentials" verb="Check and save" act={save}>
        <Text c="dimmed">It needs to read and write Contents, Issues and Pull requests.</Text>
        <TextInput name="clientId" label="Client ID" defaultValue={app?.clientId} required data-autofocus />
        <Textarea
          name="privateKey"
          label="Private key"
          description="The whole text of the .pem file."
          rows={3}
          spellCheck={false}
          autoComplete="off"
          required={!app}
          {...secret(Boolean(app))}
        />
        <PasswordInput
          name="clientSecret"
          label="Client secret"
          description="Lets members link their own accounts."
          autoComplete="new-password"
          {...secret(github.hasClientSecret)}
        />
        <PasswordInput
          name="webhookSecret"
          label="Webhook secret"
          description="For Review Bot."
          autoComplete="new-password"
          {...secret(github.hasWebhookSecret)}
        />
        <WebUrl saved={app?.webUrl} />
        <TextInput
          name="apiUrl"
          label="API URL"
          description="Leave it empty unless the API is in an unusual place."
          defaultValue={app?.apiUrl}
        />
      </Dialog>
    </>
  );
}

function WebUrl({ saved }: { saved?: string }) {
  return (
    <TextInput
      name="webUrl"
      label="GitHub URL"
      description="Change it for GitHub Enterprise."
      defaultValue={saved ?? "https://github.com"}
      required
    />
  );
}

/** For the App's settings on GitHub. */
function Addresses({ github }: { github: Github }) {
  const addresses = { "Webhook URL": github.webhookUrl, "Callback URL": github.callbackUrl };
  return Object.entries(addresses).map(([label, url]) => (
    <Stack key={label} gap={0}>
      <Text size="xs" c="dimmed">
        {label}
      </Text>
      <Text className="mono wrap">{url}</Text>
    </Stack>
  ));
}
