import { Button, SegmentedControl, TextInput } from "@mantine/core";
import { useState } from "react";
import { useAction } from "../api/changes";
import { api } from "../api/client";
import { type Fields, Form } from "../parts/forms";
import { Failure } from "../parts/states";
import { Doorway } from "./Doorway";
import type { Restart } from "./Gate";
import { remembered } from "./session";

export function Login({ restart }: Restart) {
  const [who, setWho] = useState("Operator");
  const logIn = useAction(async (fields: Fields) => {
    if (who === "Operator") {
      await api.POST("/api/admin/login", { body: { name: fields("name"), password: fields("password") } });
    } else {
      const token = fields("token").trim();
      if (!/^[!-~]+$/.test(token)) throw new Error("that is not an API token");
      await api.GET("/api/v1/me", { headers: { authorization: `Bearer ${token}` } });
      remembered.token(token);
    }
    await restart();
  });
  return (
    <Doorway title="Log in" about="Operators have a password. Members use one of their API tokens.">
      <SegmentedControl data={["Operator", "Member"]} value={who} onChange={setWho} aria-label="Log in as" />
      <Form key={who} onSubmit={logIn.mutate}>
        {who === "Operator" ? (
          <>
            <TextInput name="name" label="Name" autoComplete="username" required />
            <TextInput name="password" type="password" label="Password" autoComplete="current-password" required />
          </>
        ) : (
          <TextInput
            name="token"
            type="password"
            label="API token"
            description="An admin of your workspace can make one. It is kept until you close this tab."
            autoComplete="off"
            required
          />
        )}
        <Failure error={logIn.error} />
        <Button type="submit" loading={logIn.isPending}>
          Log in
        </Button>
      </Form>
    </Doorway>
  );
}
