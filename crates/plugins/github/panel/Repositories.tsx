import { Button, MultiSelect, NativeSelect } from "@mantine/core";
import { useDraft } from "../../../../panel/src/api/changes";
import { api, queries, type Schemas } from "../../../../panel/src/api/client";
import { DraftForm } from "../../../../panel/src/parts/forms";
import { Section } from "../../../../panel/src/parts/Page";
import { Failure, Notice } from "../../../../panel/src/parts/states";
import { useSession } from "../../../../panel/src/session/session";
import { GITHUB, type Github } from "./github";

const NOTE = "Saving stops this workspace's runs under way, and voids its proposals.";

export function Repositories({ github, app }: { github: Github; app: Schemas["GithubApp"] }) {
  const { here } = useSession();
  const installations = queries.useQuery("get", `${GITHUB}/installations`, here);
  // What is saved stays on show, and can be taken away, even if GitHub no longer lists it or does not answer.
  const known = byId([...(github.installation ? [github.installation] : []), ...(installations.data ?? [])]);
  const saved = { installation: github.installation?.id ?? known[0]?.id, ids: github.repositories.map(({ id }) => id) };
  const draft = useDraft({ revision: github.revision, value: saved }, ({ revision, value: { installation, ids } }) => {
    const body = { revision, installation: (ids.length > 0 && installation) || null, repositories: ids };
    return api.PUT(GITHUB, { ...here, body });
  });

  const { installation, ids } = draft.value;
  const live = installations.data?.find(({ id }) => id === installation);
  const params = { path: { ...here.params.path, id: `${installation}` } };
  const enabled = live !== undefined && !live.suspended;
  const listed = queries.useQuery("get", `${GITHUB}/installations/{id}/repositories`, { params }, { enabled });
  const kept = installation === github.installation?.id ? github.repositories : [];
  const lost = listed.data ? kept.filter((it) => !listed.data.some(({ id }) => id === it.id)) : [];

  const install = (
    <Button component="a" href={app.installUrl} variant={known.length > 0 ? "default" : "filled"}>
      {known.length > 0 ? "Manage on GitHub" : "Install on GitHub"}
    </Button>
  );
  return (
    <Section title="Repositories" about="Pier uses only those that you choose here." actions={install}>
      <Failure error={installations.error ?? listed.error} />
      {installations.data && !live && (
        <Notice tone="warn">The App is not installed on {github.installation?.account ?? "any account yet"}.</Notice>
      )}
      {live?.suspended && <Notice tone="warn">The installation is suspended on GitHub.</Notice>}
      {live && live.missingPermissions.length > 0 && (
        <Notice tone="warn">The installation lacks write access to: {live.missingPermissions.join(", ")}.</Notice>
      )}
      {lost.length > 0 && (
        <Notice tone="warn">The installation no longer includes {lost.map((it) => it.fullName).join(", ")}.</Notice>
      )}
      {known.length > 0 && (
        <DraftForm draft={draft} note={NOTE}>
          <NativeSelect
            label="Account"
            data={known.map(({ id, account }) => ({ value: `${id}`, label: account }))}
            value={installation}
            onChange={(event) => draft.set({ installation: Number(event.target.value), ids: [] })}
          />
          <MultiSelect
            label="Connected repositories"
            description="With none, the workspace is disconnected."
            placeholder="Search"
            nothingFoundMessage={listed.isLoading ? "Asking GitHub…" : "The installation has no such repository"}
            data={byId([...kept, ...(listed.data ?? [])]).map(({ id, fullName }) => ({
              value: `${id}`,
              label: fullName,
            }))}
            value={ids.map(String)}
            onChange={(chosen) => draft.set({ ids: chosen.map(Number) })}
            limit={50}
            searchable
            hidePickedOptions
          />
        </DraftForm>
      )}
    </Section>
  );
}

/** One for each id. A later item replaces an earlier. */
function byId<T extends { id: number }>(items: T[]): T[] {
  return [...new Map(items.map((item) => [item.id, item])).values()];
}
