import { useEffect, useRef } from "react";
import { useSearchParams } from "wouter";
import { useAction } from "../../../../panel/src/api/changes";
import { api, type Schemas } from "../../../../panel/src/api/client";
import { Page } from "../../../../panel/src/parts/Page";
import { Failure, Loaded, Notice } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { AppSection, NoApp } from "./App";
import { GITHUB, useGithub } from "./github";
import { Links } from "./Links";
import { Repositories } from "./Repositories";

export function GithubPage() {
  const [github, returning] = [useGithub(), useReturn()];
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title="GitHub"
      about="Members can have issues drafted for the repositories chosen here. Code Truth, Codex and Review Bot use the same connection."
    >
      <Failure error={returning.error} />
      {returning.isPending ? (
        <Notice tone="busy">Fetching the new App from GitHub…</Notice>
      ) : (
        <Loaded query={github}>
          {({ app, ...rest }) =>
            app ? (
              <>
                <AppSection github={rest} app={app} />
                <Repositories key={`${app.apiUrl} ${app.clientId}`} github={rest} app={app} />
                {rest.installation && <Links github={rest} />}
              </>
            ) : (
              <NoApp github={rest} />
            )
          }
        </Loaded>
      )}
    </Page>
  );
}

/** GitHub sends the browser back here with a code for the App that it has made. The code works once. */
function useReturn() {
  const { here } = useSession();
  const [query, setQuery] = useSearchParams();
  const finishing = useAction((body: Schemas["GithubManifestCode"]) => api.POST(`${GITHUB}/app`, { ...here, body }));
  const isHandled = useRef(false);
  useEffect(() => {
    if (isHandled.current || query.size === 0) return;
    isHandled.current = true;
    const [code, state] = [query.get("code"), query.get("state")];
    setQuery({}, { replace: true });
    if (code && state) finishing.mutate({ code, state });
  });
  return finishing;
}
