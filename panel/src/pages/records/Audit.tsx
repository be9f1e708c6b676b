import { History } from "lucide-react";
import { PAGED, queries, type Schemas } from "../../api/client";
import { Page } from "../../parts/Page";
import { Ago, Rows } from "../../parts/Rows";
import { Empty, Loaded } from "../../parts/states";
import { useMembers, useSession } from "../../session/session";

const A_PAGE = 50;

export function Audit() {
  const { members, nameOf } = useMembers();
  const audit = queries.useInfiniteQuery(
    "get",
    "/api/admin/workspaces/{workspace}/audit",
    { params: { ...useSession().here.params, query: { limit: A_PAGE } } },
    { ...PAGED, getNextPageParam: (page: Schemas["AuditEntry"][]) => page[A_PAGE - 1]?.id },
  );
  const who = (actor: string) => {
    if (actor.startsWith("member:")) return nameOf(actor.slice("member:".length));
    if (!actor.startsWith("operator:")) return actor;
    const linked = members.find(({ operatorId }) => actor === `operator:${operatorId}`);
    return linked ? `${linked.name} (operator)` : "An operator";
  };
  const what = ({ action, target, version }: Schemas["AuditEntry"]) => (
    <>
      <span className="mono">{action}</span>
      <small className="wrap">
        {(action.startsWith("member.") && members.find(({ id }) => id === target)?.name) || target}
        {version != null && ` · revision ${version}`}
      </small>
    </>
  );
  return (
    <Page title="Audit" about="Who changed what. Each entry is stored with its change, and holds no secret or message.">
      <Loaded query={audit}>
        {({ pages }) => (
          <Rows
            rows={pages.flat()}
            id={({ id }) => id}
            paging={audit}
            empty={
              <Empty icon={History} title="Nothing has been changed yet">
                Changes to settings, plugins, skills, members and tokens appear here.
              </Empty>
            }
            columns={[
              { title: "Change", cell: what },
              { title: "By", cell: ({ actor }) => <span className="wrap">{who(actor)}</span> },
              { title: "When", right: true, cell: ({ at }) => <Ago time={at} /> },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}
