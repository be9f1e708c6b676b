import { List, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { api, bodyOf, credentials, hasCode, queries } from "../../api/client";
import { DialogButton, type Fields } from "../../parts/forms";
import { Page, Section } from "../../parts/Page";
import { Loaded, Notice } from "../../parts/states";
import { useSession } from "../../session/session";
import { Pause } from "../settings/Pause";
import { NewPassword } from "./NewPassword";

export function Account() {
  const { name, isFirst } = useSession();
  const [isChanged, setChanged] = useState(false);
  const change = async (fields: Fields) => {
    const body = { current: fields("current"), new: fields("password") };
    const login = await bodyOf(api.PUT("/api/admin/password", { body })).catch((error) => {
      // As it is, this would be taken for the end of the login.
      throw hasCode(error, "unauthenticated") ? new Error("that is not your current password") : error;
    });
    credentials.csrfToken = login.csrfToken;
    setChanged(true);
  };
  return (
    <Page narrow title="Account" about={`You are logged in as the operator ${name}.`}>
      <Section
        title="Password"
        about="A new password ends your other logins."
        actions={
          <DialogButton label="Change password" title="Change your password" verb="Change" act={change}>
            <TextInput
              name="current"
              type="password"
              label="Current password"
              autoComplete="current-password"
              required
              data-autofocus
            />
            <NewPassword label="New password" />
          </DialogButton>
        }
      >
        {isChanged && <Notice tone="good">Your password has been changed.</Notice>}
      </Section>
      {isFirst && <Deployment />}
    </Page>
  );
}

function Deployment() {
  const operators = queries.useQuery("get", "/api/admin/operators");
  const deployment = queries.useQuery("get", "/api/admin/deployment");
  const add = (fields: Fields) =>
    api.POST("/api/admin/operators", { body: { name: fields("name"), password: fields("password") } });
  return (
    <>
      <Section
        title="Operators"
        about="Each owns the workspaces that they make."
        actions={
          <DialogButton label="Add operator" title="Add an operator" verb="Add" act={add}>
            <Text>An operator can run any code on this host. Add only people whom you trust with it.</Text>
            <TextInput name="name" label="Name" autoComplete="off" required data-autofocus />
            <NewPassword label="Password" />
          </DialogButton>
        }
      >
        <Loaded query={operators}>
          {(all) => (
            <List size="sm">
              {all.map(({ id, name }) => (
                <List.Item key={id}>{name}</List.Item>
              ))}
            </List>
          )}
        </Loaded>
      </Section>
      <Loaded query={deployment}>
        {({ paused }) => (
          <Pause
            what="every workspace"
            paused={paused}
            set={(paused) => api.PUT("/api/admin/deployment", { body: { paused } })}
          />
        )}
      </Loaded>
    </>
  );
}
