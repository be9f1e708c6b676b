import { Text, TextInput } from "@mantine/core";
import { api, type Schemas } from "../../../../panel/src/api/client";
import { DialogButton, type Fields } from "../../../../panel/src/parts/forms";
import { Section } from "../../../../panel/src/parts/Page";
import { Rows } from "../../../../panel/src/parts/Rows";
import { useMembers, useSession } from "../../../../panel/src/session/session";
import { GITHUB, type Github } from "./github";

export function Links({ github }: { github: Github }) {
  const { members } = useMembers();
  const loginOf = (member: string) => github.links.find((link) => link.member === member)?.account.login;
  const how = github.hasClientSecret ? " Members can also link their own, by asking in a private chat." : "";
  return (
    <Section title="Members' accounts" about={`Review Bot knows who tags it by these.${how}`}>
      <Rows
        rows={members}
        id={({ id }) => id}
        columns={[
          { title: "Member", cell: ({ name }) => <Text className="wrap">{name}</Text> },
          { title: "On GitHub", cell: ({ id }) => loginOf(id) ?? <Text c="dimmed">Not linked</Text> },
          { title: "", right: true, cell: (member) => <Control member={member} isLinked={!!loginOf(member.id)} /> },
        ]}
      />
    </Section>
  );
}

function Control({ member: { id, name }, isLinked }: { member: Schemas["Member"]; isLinked: boolean }) {
  const params = { path: { workspace: useSession().workspace.id, member: id } };
  const link = (fields: Fields) => api.PUT(`${GITHUB}/links/{member}`, { params, body: { login: fields("login") } });
  const unlink = () => api.DELETE(`${GITHUB}/links/{member}`, { params });
  return isLinked ? (
    <DialogButton key="unlink" small danger label="Unlink" title={`Unlink ${name}`} verb="Unlink" act={unlink}>
      <Text>What that account writes on GitHub will no longer count as theirs.</Text>
    </DialogButton>
  ) : (
    <DialogButton key="link" small label="Link" title={`Link ${name}`} verb="Link" act={link}>
      <TextInput
        name="login"
        label="GitHub login"
        description="Whoever holds that account can then tag Review Bot as this member."
        autoComplete="off"
        required
        data-autofocus
      />
    </DialogButton>
  );
}
