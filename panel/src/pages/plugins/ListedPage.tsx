import { Text } from "@mantine/core";
import { useFilter } from "../../parts/filters";
import { Page, Section } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { Missing } from "../../shell/Missing";
import { Health, Statuses } from "./Health";
import { statusOf, useStatuses } from "./registry";

export function ListedPage() {
  const [id = ""] = useFilter("id");
  const statuses = useStatuses();
  const status = statusOf(statuses.data, "environment", id);
  if (statuses.data && !status) return <Missing />;
  return (
    <Page narrow back={["Plugins", "/plugins"]} title={id} actions={<Statuses enabled status={status} />}>
      <Loaded query={statuses}>{() => <Health status={status} />}</Loaded>
      <Section title="From PI_PLUGINS">
        <Text>
          It is trusted, so it has the access of the user who runs Pier, and its files are not pinned. To change or
          remove it, edit PI_PLUGINS and restart Pier. To confine it, register its file here instead.
        </Text>
      </Section>
    </Page>
  );
}
