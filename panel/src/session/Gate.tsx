// Decides between set-up, login and the panel, and gives each login and workspace a cache of its own.

import { Button, Center, Loader, TextInput } from "@mantine/core";
import { MutationCache, QueryCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { useCallback, useEffect, useState } from "react";
import { useAction } from "../api/changes";
import { api, hasCode } from "../api/client";
import { FirstAccount } from "../pages/setup/FirstAccount";
import { type Fields, Form } from "../parts/forms";
import { Failure } from "../parts/states";
import { Shell } from "../shell/Shell";
import { Doorway } from "./Doorway";
import { Login } from "./Login";
import { type Identity, identify, logOut, RANKS, type Rank, SessionContext } from "./session";

type Visitor = Identity | "setup" | "login" | Error;

export interface Restart {
  restart(): Promise<void>;
}

export function Gate() {
  const [state, setState] = useState<{ visitor: Visitor; client: QueryClient; epoch: number }>();
  const restart = useCallback(async (): Promise<void> => {
    const visitor = await identify().catch((error: Error) => error);
    const onError = (error: Error) => {
      const hasEnded = hasCode(error, "unauthenticated") || hasCode(error, "csrf_invalid");
      if (hasEnded && typeof visitor === "object") restart();
    };
    const client = new QueryClient({
      queryCache: new QueryCache({ onError }),
      mutationCache: new MutationCache({ onError }),
      // The server is often on this machine, where being offline makes no difference.
      defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
    });
    setState((before) => ({ visitor, client, epoch: (before?.epoch ?? 0) + 1 }));
  }, []);
  useEffect(() => void restart(), [restart]);

  if (!state) {
    return (
      <Center h="100dvh">
        <Loader role="status" aria-label="Loading" aria-busy />
      </Center>
    );
  }
  return (
    <QueryClientProvider client={state.client} key={state.epoch}>
      <Door visitor={state.visitor} restart={restart} />
    </QueryClientProvider>
  );
}

function Door({ visitor, restart }: Restart & { visitor: Visitor }) {
  if (visitor === "setup") return <FirstAccount restart={restart} />;
  if (visitor === "login") return <Login restart={restart} />;
  if (visitor instanceof Error) {
    return (
      <Doorway title="The panel cannot start">
        <Failure error={visitor} />
        <Button onClick={restart}>Try again</Button>
      </Doorway>
    );
  }
  const { workspace } = visitor;
  if (!workspace) return <FirstWorkspace restart={restart} />;
  const here = { params: { path: { workspace: workspace.id } } };
  const is = (rank: Rank) => RANKS.indexOf(visitor.rank) >= RANKS.indexOf(rank);
  return (
    <SessionContext value={{ ...visitor, workspace, here, is, restart }}>
      <Shell />
    </SessionContext>
  );
}

function FirstWorkspace({ restart }: Restart) {
  const create = useAction((fields: Fields) =>
    api.POST("/api/admin/workspaces", { body: { name: fields("name") } }).then(restart),
  );
  return (
    <Doorway title="Make a workspace" about="A workspace has its own members, model, plugins and budgets.">
      <Form onSubmit={create.mutate}>
        <TextInput name="name" label="Name" required />
        <Failure error={create.error} />
        <Button type="submit" loading={create.isPending}>
          Make workspace
        </Button>
        <Button variant="default" onClick={() => logOut().then(restart)}>
          Log out
        </Button>
      </Form>
    </Doorway>
  );
}
