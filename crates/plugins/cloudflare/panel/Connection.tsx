import { Button, Group, Radio, TagsInput, Text, TextInput } from "@mantine/core";
import { type ChangeEvent, useState } from "react";
import { useAction } from "../../../../panel/src/api/changes";
import { api, bodyOf } from "../../../../panel/src/api/client";
import { Fold } from "../../../../panel/src/parts/Fold";
import { DialogButton } from "../../../../panel/src/parts/forms";
import { Section } from "../../../../panel/src/parts/Page";
import { Failure, Notice, Status, type Tone } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { type FormProps, PATH, type View } from "./settings";

type TextField = "accountId" | "apiToken" | "clientId" | "clientSecret" | "apiUrl" | "oauthUrl";

const STATES: Record<View["connection"], [Tone, string]> = {
  disconnected: ["neutral", "Not connected"],
  connected: ["good", "Connected"],
  reconnect_required: ["bad", "Reconnect needed"],
};

export function Connection({ view, draft }: FormProps) {
  const { value, set } = draft;
  const [tone, state] = STATES[view.connection];
  const [isOauth, isHeld] = [value.authMethod === "oauth", view.connection !== "disconnected"];
  const held = isHeld && { readOnly: true, variant: "filled" };
  const text = (field: TextField) => ({
    value: value[field] ?? "",
    onChange: (event: ChangeEvent<HTMLInputElement>) => set({ [field]: event.target.value }),
  });
  const secret = (field: TextField, isSaved: boolean) => ({
    ...text(field),
    type: "password",
    autoComplete: "off",
    placeholder: isSaved ? "Saved. Type another to replace it." : undefined,
  });
  return (
    <Section
      title="Connection"
      about={isHeld && "Disconnect to change the method, the addresses or the client."}
      actions={<Status tone={tone}>{state}</Status>}
    >
      {view.connection === "reconnect_required" && (
        <Notice tone="warn">The token could not be renewed. Nothing reaches Cloudflare until you reconnect.</Notice>
      )}
      <Radio.Group
        label="Method"
        value={value.authMethod}
        onChange={(method) => set({ authMethod: method === "oauth" ? "oauth" : "api_token" })}
      >
        <Group mt={6}>
          <Radio value="api_token" label="Token" disabled={isHeld} />
          <Radio value="oauth" label="OAuth" disabled={isHeld} />
        </Group>
      </Radio.Group>
      <TextInput label="Account ID" {...text("accountId")} {...(isOauth && held)} required />
      {isOauth ? (
        <>
          <TextInput
            label="Redirect URL"
            description="Register it with an OAuth client that has the refresh token grant and client_secret_basic."
            value={view.callbackUrl}
            readOnly
          />
          <TextInput label="Client ID" {...text("clientId")} {...held} required />
          <TextInput label="Client secret" {...secret("clientSecret", view.hasClientSecret)} />
          <TagsInput
            label="Scopes"
            description="The client's scope IDs for the account, zones, DNS, Pages and cache purges."
            splitChars={[" ", ","]}
            value={value.scopes}
            onChange={(scopes) => set({ scopes })}
            {...held}
          />
        </>
      ) : (
        <TextInput
          label="API token"
          description="With Zone Read, DNS Read and Pages Read. For changes, also DNS Edit and Cache Purge."
          {...secret("apiToken", isHeld)}
        />
      )}
      <Fold summary="Addresses">
        <TextInput label="API URL" {...text("apiUrl")} {...held} required />
        {isOauth && <TextInput label="OAuth URL" {...text("oauthUrl")} {...held} required />}
      </Fold>
      <Buttons view={view} draft={draft} />
    </Section>
  );
}

function Buttons({ view, draft }: FormProps) {
  const { here } = useSession();
  const [isRevoked, setRevoked] = useState<boolean>();
  const [isOauth, isHeld] = [draft.value.authMethod === "oauth", view.connection !== "disconnected"];
  const connecting = useAction(async () => location.assign((await bodyOf(api.POST(`${PATH}/connect`, here))).url));
  async function disconnect() {
    const reply = api.POST(`${PATH}/disconnect`, { ...here, body: { revision: view.revision } });
    setRevoked((await bodyOf(reply)).revocationConfirmed);
    draft.discard();
  }
  const isReady = view.hasClientSecret && !draft.isDirty;
  return (
    <>
      {!isHeld && isRevoked !== undefined && (
        <Notice tone={isRevoked ? "good" : "warn"}>
          {isRevoked
            ? "Cloudflare has revoked the tokens."
            : "Pier has erased its copy, but the token may still work. Revoke it in Cloudflare's dashboard."}
        </Notice>
      )}
      <Failure error={connecting.error} />
      {(isOauth || isHeld) && (
        <Group gap="sm">
          {isOauth && (
            <Button disabled={!isReady} loading={connecting.isPending} onClick={() => connecting.mutate()}>
              {isHeld ? "Reconnect" : "Connect"}
            </Button>
          )}
          {isHeld ? (
            <DialogButton danger label="Disconnect" title="Disconnect Cloudflare?" verb="Disconnect" act={disconnect}>
              <Text>Pier turns it off and erases its tokens. Proposals that wait for approval become void.</Text>
            </DialogButton>
          ) : (
            !isReady && <Text c="dimmed">Save the client first.</Text>
          )}
        </Group>
      )}
    </>
  );
}
