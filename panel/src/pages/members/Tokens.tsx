import { Button, Group, NativeSelect, Text, TextInput } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { KeyRound } from "lucide-react";
import { useState } from "react";
import { api, bodyOf, queries } from "../../api/client";
import { Plain } from "../../parts/Fold";
import { DialogButton, type Fields } from "../../parts/forms";
import { Page } from "../../parts/Page";
import { Ago, Rows } from "../../parts/Rows";
import { Empty, Loaded, Notice } from "../../parts/states";
import { useMembers, useSession } from "../../session/session";

export function Tokens() {
  const { here, is, member, workspace } = useSession();
  const { members, nameOf } = useMembers();
  const [made, setMade] = useState<string>();
  const tokens = queries.useQuery("get", "/api/admin/workspaces/{workspace}/tokens", here);
  const add = async (fields: Fields) => {
    const body = { name: fields("name"), memberId: fields("member") || undefined };
    setMade((await bodyOf(api.POST("/api/admin/workspaces/{workspace}/tokens", { ...here, body }))).token);
  };
  const revoke = (token: string) =>
    api.DELETE("/api/admin/workspaces/{workspace}/tokens/{token}", {
      params: { path: { workspace: workspace.id, token } },
    });
  const holders = members.filter(({ role }) => is(role)).map(({ id, name }) => ({ value: id, label: name }));
  return (
    <Page
      title="API tokens"
      about="A token acts as its member, in the API and in this panel."
      actions={
        <DialogButton label="New token" title="New API token" verb="Make token" act={add}>
          <TextInput name="name" label="Name" placeholder="What it is for" autoComplete="off" required data-autofocus />
          {is("admin") && <NativeSelect name="member" label="Member" data={holders} defaultValue={member} />}
        </DialogButton>
      }
    >
      {made && <NewToken key={made} token={made} />}
      <Loaded query={tokens}>
        {(tokens) => (
          <Rows
            rows={tokens}
            id={({ id }) => id}
            empty={
              <Empty icon={KeyRound} title="No tokens yet">
                Make one to call the API from a program, or to let a member log in.
              </Empty>
            }
            columns={[
              { title: "Name", cell: ({ name }) => <span className="wrap">{name}</span> },
              { title: "Member", cell: ({ memberId }) => <span className="wrap">{nameOf(memberId)}</span> },
              { title: "Made", wide: true, cell: ({ createdAt }) => <Ago time={createdAt} /> },
              {
                title: "",
                right: true,
                cell: ({ id, name }) => (
                  <DialogButton
                    small
                    danger
                    label="Revoke"
                    title={`Revoke ${name}`}
                    verb="Revoke"
                    act={() => revoke(id)}
                  >
                    <Text>Whoever uses it is refused from now on.</Text>
                  </DialogButton>
                ),
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

function NewToken({ token }: { token: string }) {
  const clipboard = useClipboard();
  return (
    <Notice tone="good" title="Copy the token now. It is not shown again.">
      <Plain text={token} />
      <Group>
        <Button variant="default" size="xs" onClick={() => clipboard.copy(token)}>
          {clipboard.copied ? "Copied" : "Copy"}
        </Button>
        {clipboard.error && "This browser will not copy it. Select it instead."}
      </Group>
    </Notice>
  );
}
