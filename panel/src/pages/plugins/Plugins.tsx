import { Button, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { Blocks, FileCode, FileCog, Plus, SquareTerminal } from "lucide-react";
import { Link } from "wouter";
import { Page, TILES, Tile } from "../../parts/Page";
import { Failure, Loaded } from "../../parts/states";
import { MARKET_NOTE, MarketTiles } from "../markets/Markets";
import { useCoreTools } from "./CoreToolsPage";
import { Statuses } from "./Health";
import { statusOf, useBuiltins, useDeclarations, useRegistry, useStatuses } from "./registry";
import { Secrets } from "./Secrets";
import { TeamTiles, useTeamPlugins } from "./TeamTiles";
import { EXECUTIONS } from "./trust";

export function Plugins() {
  const [registry, statuses, declarations, builtins] = [useRegistry(), useStatuses(), useDeclarations(), useBuiltins()];
  const teams = useTeamPlugins();
  const hasCoreTools = useCoreTools(registry.data);
  return (
    <Page
      title="Plugins"
      about="The tools and hooks of this workspace's agent. No plugin code runs to show this page."
      actions={
        <Button component={Link} href="/plugins/new" leftSection={<Plus size={16} />}>
          Register a file
        </Button>
      }
    >
      <Title order={2}>Installed</Title>
      <Failure error={statuses.error ?? declarations.error ?? builtins.error ?? teams.error} />
      <Loaded query={registry}>
        {({ value }) => (
          <SimpleGrid cols={TILES}>
            {value.plugins.map(({ id, version, tools = [], path, enabled = false, execution }) => (
              <Tile
                key={id}
                href={`/plugins/file/${id}`}
                icon={FileCode}
                title={id}
                kind={`Version ${version} · ${EXECUTIONS.find(({ value }) => value === execution)?.label}`}
                about={tools.join(", ") || path}
              >
                <Statuses enabled={enabled} status={statusOf(statuses.data, "file", id)} />
              </Tile>
            ))}
            {statuses.data
              ?.filter(({ source }) => source === "environment")
              .map((status) => (
                <Tile
                  key={status.id}
                  href={`/plugins/listed?${new URLSearchParams({ id: status.id })}`}
                  icon={FileCog}
                  title={status.id.split("/").at(-1) || status.id}
                  kind="From PI_PLUGINS · Trusted"
                  about={status.id}
                >
                  <Statuses enabled status={status} />
                </Tile>
              ))}
            <Tile
              href="/plugins/core-tools"
              icon={SquareTerminal}
              title="Core tools"
              kind="Built in"
              about="Reads, writes and edits files, and runs shell commands."
            >
              <Statuses enabled={hasCoreTools} />
            </Tile>
            {builtins.data &&
              declarations.data?.map(({ name, title, summary, listed }) => (
                <Tile
                  key={name}
                  href={`/plugins/builtin/${name}`}
                  icon={Blocks}
                  title={title}
                  kind="Built in"
                  about={summary}
                >
                  <Statuses
                    enabled={listed || !!builtins.data.value[name]?.enabled}
                    status={statusOf(statuses.data, "builtin", name)}
                  />
                </Tile>
              ))}
            <TeamTiles />
          </SimpleGrid>
        )}
      </Loaded>
      <Secrets />
      <Stack gap={2} mt="md">
        <Title order={2}>Markets</Title>
        <Text c="dimmed">{MARKET_NOTE}</Text>
      </Stack>
      <MarketTiles most={3} />
    </Page>
  );
}
