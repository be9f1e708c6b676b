import { Anchor, Group, NativeSelect, Text, TextInput } from "@mantine/core";
import { Link } from "wouter";
import { api, queries, type Schemas } from "../../api/client";
import { capitalised } from "../../format";
import { DialogButton, type Fields } from "../../parts/forms";
import { Page } from "../../parts/Page";
import { Rows } from "../../parts/Rows";
import { Loaded, Status } from "../../parts/states";
import { useSession } from "../../session/session";

type Member = Schemas["Member"];

const ROLES: Record<Member["role"], string> = {
  member: "Starts runs, and sees their own",
  admin: "Also sees all runs, and manages members, skills and budgets",
  owner: "Also manages other owners",
};

const bodyFrom = (fields: Fields) => ({ name: fields("name"), role: fields("role") as Member["role"] });

export function Members() {
  const { here, is, member: me } = useSession();
  const members = queries.useQuery("get", "/api/admin/workspaces/{workspace}/members", here);
  const add = (fields: Fields) =>
    api.POST("/api/admin/workspaces/{workspace}/members", { ...here, body: bodyFrom(fields) });
  return (
    <Page
      title="Members"
      about={
        <>
          Who may start runs here. A member logs in, and calls the API, with one of their{" "}
          <Anchor component={Link} href="/tokens">
            API tokens
          </Anchor>
          .
        </>
      }
      actions={
        <DialogButton label="Add member" title="Add a member" verb="Add" act={add}>
          <MemberFields />
        </DialogButton>
      }
    >
      <Loaded query={members}>
        {(members) => (
          <Rows
            rows={members}
            id={({ id }) => id}
            columns={[
              {
                title: "Name",
                cell: ({ id, name }) => (
                  <Text fw={500} className="wrap">
                    {name} {id === me && <Status tone="neutral">You</Status>}
                  </Text>
                ),
              },
              { title: "Role", cell: ({ role }) => capitalised(role) },
              { title: "Rights", wide: true, cell: ({ role }) => <Text c="dimmed">{ROLES[role]}</Text> },
              { title: "", right: true, cell: (member) => is(member.role) && <Controls member={member} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

function MemberFields({ member }: { member?: Member }) {
  const { is } = useSession();
  const roles = (Object.keys(ROLES) as Member["role"][]).filter(is);
  return (
    <>
      <TextInput name="name" label="Name" defaultValue={member?.name} autoComplete="off" required data-autofocus />
      <NativeSelect
        name="role"
        label="Role"
        description="Admins see all runs, and manage members, skills and budgets. Only the operator changes plugins."
        data={roles.map((value) => ({ value, label: capitalised(value) }))}
        defaultValue={member?.role}
      />
    </>
  );
}

function Controls({ member }: { member: Member }) {
  const { workspace, member: me, restart } = useSession();
  const params = { path: { workspace: workspace.id, member: member.id } };
  // One's own rights may have changed.
  const after = () => (member.id === me ? restart() : undefined);
  const change = (fields: Fields) =>
    api.PUT("/api/admin/workspaces/{workspace}/members/{member}", { params, body: bodyFrom(fields) }).then(after);
  const remove = () => api.DELETE("/api/admin/workspaces/{workspace}/members/{member}", { params }).then(after);
  return (
    <Group gap={6} justify="end" wrap="nowrap">
      <DialogButton small label="Edit" title={`Edit ${member.name}`} verb="Save" act={change}>
        <MemberFields member={member} />
      </DialogButton>
      <DialogButton small danger label="Remove" title={`Remove ${member.name}`} verb="Remove" act={remove}>
        <Text>Their tokens are revoked, and their runs are stopped.</Text>
        {member.id === me && <Text>This is you. You will no longer be able to chat or see runs here.</Text>}
      </DialogButton>
    </Group>
  );
}
