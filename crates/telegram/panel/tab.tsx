import { Button, Group, NativeSelect, Stack, Switch, Text, TextInput } from "@mantine/core";
import { type Draft, useDraft } from "../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../panel/src/api/client";
import { sentence } from "../../../panel/src/format";
import type { Tab } from "../../../panel/src/pages/settings/Settings";
import { LIVE_MS } from "../../../panel/src/parts/filters";
import { DialogButton, DraftForm, type Fields } from "../../../panel/src/parts/forms";
import { OptionalNumber } from "../../../panel/src/parts/OptionalNumber";
import { Section } from "../../../panel/src/parts/Page";
import { Loaded, Notice, Status, type Tone } from "../../../panel/src/parts/states";
import { useMembers, useSession } from "../../../panel/src/session/session";

type Bot = Schemas["TelegramBot"];

const STATES: Record<Bot["status"]["state"], [Tone, string]> = {
  off: ["neutral", "Off"],
  waiting: ["busy", "Waiting"],
  polling: ["good", "Connected"],
  conflict: ["bad", "Another program uses this token"],
  unauthorized: ["bad", "Token refused"],
  unreachable: ["warn", "Telegram cannot be reached"],
};

export const tab: Tab = { id: "telegram", label: "Telegram", rank: "operator", Content: Telegram };

function Telegram() {
  const bot = queries.useQuery("get", "/api/admin/workspaces/{workspace}/telegram", useSession().here, {
    refetchInterval: LIVE_MS,
  });
  return (
    <Stack>
      <Loaded query={bot}>
        {(bot) => (
          <>
            <Connection bot={bot} />
            <Audience bot={bot} />
          </>
        )}
      </Loaded>
    </Stack>
  );
}

function Connection({ bot: { status, tokenSource } }: { bot: Bot }) {
  const { here } = useSession();
  const [tone, state] = STATES[status.state];
  const save = (fields: Fields) =>
    api.PUT("/api/admin/workspaces/{workspace}/telegram/token", { ...here, body: { token: fields("token").trim() } });
  const remove = () => api.DELETE("/api/admin/workspaces/{workspace}/telegram/token", here);
  return (
    <Section
      title={status.username ? `@${status.username}` : "Bot"}
      about="Make a bot with @BotFather in Telegram, and give Pier its token."
      actions={<Status tone={tone}>{state}</Status>}
    >
      {status.detail && <Notice tone={tone}>{sentence(status.detail)}</Notice>}
      {tokenSource === "environment" ? (
        <Text c="dimmed">The token comes from Pier's environment, so it cannot be changed here.</Text>
      ) : (
        <Group gap="sm">
          <DialogButton
            label={tokenSource === "saved" ? "Replace token" : "Add token"}
            title="The bot's token"
            verb="Save token"
            act={save}
          >
            <TextInput name="token" type="password" label="Token" autoComplete="off" required data-autofocus />
          </DialogButton>
          {tokenSource === "saved" && (
            <DialogButton danger label="Remove token" title="Remove the token?" verb="Remove" act={remove}>
              <Text>The bot stops answering.</Text>
            </DialogButton>
          )}
        </Group>
      )}
    </Section>
  );
}

function Audience({ bot }: { bot: Bot }) {
  const { here } = useSession();
  const draft = useDraft(bot, (body) => api.PUT("/api/admin/workspaces/{workspace}/telegram", { ...here, body }));
  const { value, set } = draft;
  return (
    <DraftForm draft={draft}>
      <Section title="Where it answers">
        <Switch label="Enabled" checked={value.enabled} onChange={(event) => set({ enabled: event.target.checked })} />
        <Switch
          label="In groups too, when it is mentioned"
          checked={value.groups}
          onChange={(event) => set({ groups: event.target.checked })}
        />
      </Section>
      <Links draft={draft} stranger={bot.status.lastStranger} />
    </DraftForm>
  );
}

function Links({ draft, stranger }: { draft: Draft<Bot["value"]>; stranger: Bot["status"]["lastStranger"] }) {
  const members = useMembers().members.map(({ id, name }) => ({ value: id, label: name }));
  const users = draft.value.users ?? [];
  const add = (telegramId: number) => draft.set({ users: [...users, { telegramId, member: "" }] });
  return (
    <Section
      title="Who it answers"
      about="Only people whose Telegram id is linked to a member. They act with that member's role."
      actions={
        <Button variant="default" onClick={() => add(0)}>
          Link a person
        </Button>
      }
    >
      {stranger && !users.some(({ telegramId }) => telegramId === stranger.id) && (
        <Notice tone="busy">
          Someone named “{stranger.name}”, with the id {stranger.id}, wrote to the bot and was not answered. Anyone can
          pick any name, so make sure that the id is theirs.
          <Button variant="default" size="xs" w="fit-content" onClick={() => add(stranger.id)}>
            Link this id
          </Button>
        </Notice>
      )}
      {users.map((user, at) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: both fields are being edited.
        <Group key={at} align="end" gap="sm">
          <OptionalNumber
            label="Telegram id"
            flex="1 1 140px"
            value={user.telegramId || undefined}
            onChange={(telegramId = 0) => draft.set({ users: users.with(at, { ...user, telegramId }) })}
            required
          />
          <NativeSelect
            label="Member"
            flex="1 1 140px"
            data={[{ value: "", label: "Choose a member", disabled: true }, ...members]}
            value={user.member}
            onChange={(event) => draft.set({ users: users.with(at, { ...user, member: event.target.value }) })}
            required
          />
          <Button variant="default" onClick={() => draft.set({ users: users.toSpliced(at, 1) })}>
            Unlink
          </Button>
        </Group>
      ))}
    </Section>
  );
}
