// The App, its installation and that installation's tokens.

import type { Controls } from "../../stand-in/server.ts";
import type { Routes } from "../api.ts";
import { app, found, installation, now, owner, refuse, repositories, site } from "../state.ts";
import { allows, issueToken, tokens } from "../tokens.ts";
import { repositoryView } from "../views.ts";

export function appView() {
  const { id, slug, clientId, permissions, events } = app;
  return {
    id,
    slug,
    name: slug,
    client_id: clientId,
    owner,
    permissions,
    events,
    html_url: `${site.url}/apps/${slug}`,
  };
}

function installations() {
  const { id, permissions, suspended, removed } = installation;
  const view = { id, account: owner, app_id: app.id, app_slug: app.slug, permissions };
  return removed ? [] : [{ ...view, repository_selection: "selected", suspended_at: suspended ? now() : null }];
}

function installationNumbered(id: string) {
  return found(installations().find((it) => it.id === Number(id)));
}

function reached(ids: number[] | undefined) {
  return repositories.filter((repo) => repo.granted && (ids?.includes(repo.id) ?? true)).map(repositoryView);
}

export const routes: Routes = {
  "apps/get-authenticated": { needs: "app", run: appView },
  "apps/list-installations": { needs: "app", run: installations },
  "apps/get-installation": { needs: "app", run: ({ params }) => installationNumbered(params.installation_id) },

  "apps/create-installation-access-token": {
    needs: "app",
    run({ params, body }) {
      installationNumbered(params.installation_id);
      if (installation.suspended) refuse(403, "This installation has been suspended");
      const ids: number[] | undefined = body?.repository_ids;
      const permissions = { metadata: "read", ...(body?.permissions ?? installation.permissions) };
      if (Object.entries(permissions).some(([name, level]) => !allows(installation.permissions, `${name}:${level}`))) {
        refuse(422, "The permissions requested are not granted to this installation.");
      }
      if (ids && (ids.length > 500 || reached(ids).length < new Set(ids).size)) {
        refuse(
          422,
          "There is at least one repository that does not exist or is not accessible to the parent installation.",
        );
      }
      const { secret, expires } = issueToken("ghs", { permissions, repositories: ids });
      return {
        token: secret,
        expires_at: new Date(expires).toISOString(),
        permissions,
        repositories: ids && reached(ids),
      };
    },
  },

  "apps/list-repos-accessible-to-installation": {
    needs: "installation",
    listed: "repositories",
    run: ({ token }) => reached(token?.repositories),
  },
};

export const controls: Controls = {
  setInstallation: (changes) => Object.assign(installation, changes),
  expireTokens() {
    for (const token of tokens.values()) token.expires = 0;
  },
  tokens: () => [...tokens.keys()],
};
