import { Anchor, Button, Group, List, SimpleGrid } from "@mantine/core";
import { ExternalLink, Package } from "lucide-react";
import { Link, useParams } from "wouter";
import { Page, Section, TILES, Tile } from "../../parts/Page";
import { Notice, Status } from "../../parts/states";
import { Missing } from "../../shell/Missing";
import { LISTED_ON, PACKAGES } from "./packages";

export const MARKET_NOTE = `Other people's Pi packages, as of ${LISTED_ON}. Pier neither installs nor endorses them.`;

const MARKS = (
  <>
    <Status tone="neutral">Not installed</Status>
    <Status tone="neutral">Not endorsed</Status>
  </>
);

export function MarketTiles({ most }: { most?: number }) {
  return (
    <SimpleGrid cols={TILES}>
      {PACKAGES.slice(0, most).map(({ name, version, about }) => (
        <Tile key={name} href={`/markets/${name}`} icon={Package} title={name} kind={`npm · ${version}`} about={about}>
          {MARKS}
        </Tile>
      ))}
    </SimpleGrid>
  );
}

function Upstream({ href, children }: { href: string; children: string }) {
  const icon = <ExternalLink size={14} />;
  return (
    <Button component="a" href={href} target="_blank" rel="noreferrer" variant="default" rightSection={icon}>
      {children}
    </Button>
  );
}

export function Markets() {
  return (
    <Page
      title="Markets"
      about={MARKET_NOTE}
      actions={<Upstream href="https://pi.dev/packages">Pi's catalog</Upstream>}
    >
      <MarketTiles />
    </Page>
  );
}

export function MarketPage() {
  const wanted = useParams()["*"];
  const listed = PACKAGES.find(({ name }) => name === wanted);
  if (!listed) return <Missing />;
  const { name, version, about, repository } = listed;
  return (
    <Page narrow back={["Markets", "/markets"]} title={name} about={about} actions={MARKS}>
      <Notice tone="neutral">
        Version {version} was listed on {LISTED_ON}. That is no review of its code, and no promise that it works here.
      </Notice>
      <Section title="To use it">
        <List type="ordered" size="sm" spacing={6}>
          <List.Item>Read its source.</List.Item>
          <List.Item>Install it on the server yourself, where the API and every worker see the same path.</List.Item>
          <List.Item>
            <Anchor component={Link} href="/plugins/new">
              Register its entry file
            </Anchor>
            , and press Check to learn what it needs.
          </List.Item>
        </List>
        <Group gap="sm">
          <Upstream href={repository}>Source</Upstream>
          <Upstream href={`https://www.npmjs.com/package/${name}`}>Package on npm</Upstream>
        </Group>
      </Section>
    </Page>
  );
}
