import { Button, Code, TextInput } from "@mantine/core";
import { useLocation } from "wouter";
import { useAction } from "../../api/changes";
import { api } from "../../api/client";
import { type Fields, Form } from "../../parts/forms";
import { Failure } from "../../parts/states";
import { Doorway } from "../../session/Doorway";
import type { Restart } from "../../session/Gate";
import { NewPassword } from "../account/NewPassword";
import { Progress } from "./Progress";

export function FirstAccount({ restart }: Restart) {
  const [, navigate] = useLocation();
  const create = useAction(async (fields: Fields) => {
    const body = { token: fields("token").trim(), name: fields("name"), password: fields("password") };
    await api.POST("/api/admin/setup", { body });
    navigate("/setup");
    await restart();
  });
  return (
    <Doorway
      title="Welcome to Pier"
      about="Make the operator's account. It chooses models and plugins, so keep it for yourself."
      above={<Progress step={0} />}
    >
      <Form onSubmit={create.mutate}>
        <TextInput
          name="token"
          label="Set-up token"
          placeholder="pier_setup_…"
          description={
            <>
              <Code>pier serve</Code> printed it when it started.
            </>
          }
          autoComplete="off"
          required
        />
        <TextInput name="name" label="Name" autoComplete="username" required />
        <NewPassword label="Password" />
        <Failure error={create.error} />
        <Button type="submit" loading={create.isPending}>
          Make account
        </Button>
      </Form>
    </Doorway>
  );
}
