import { Tabs } from "@mantine/core";
import type { ComponentType } from "react";
import { useLocation, useParams } from "wouter";
import { Page } from "../../parts/Page";
import { type Rank, useSession } from "../../session/session";
import { Limits } from "./Limits";
import { Model } from "./Model";
import { Workspace } from "./Workspace";

export interface Tab {
  id: string;
  label: string;
  /** The least that sees it. */
  rank: Rank;
  Content: ComponentType;
}

const CHANNEL_TABS = import.meta.glob<Tab>("../../../../crates/*/panel/tab.tsx", { eager: true, import: "tab" });

const TABS: Tab[] = [
  { id: "model", label: "Model", rank: "operator", Content: Model },
  ...Object.values(CHANNEL_TABS),
  { id: "budgets", label: "Budgets", rank: "admin", Content: Limits },
  { id: "workspace", label: "Workspace", rank: "admin", Content: Workspace },
];

export function Settings() {
  const { is, workspace } = useSession();
  const [, navigate] = useLocation();
  const { tab } = useParams<{ tab?: string }>();
  const tabs = TABS.filter(({ rank }) => is(rank));
  const current = tabs.find(({ id }) => id === tab) ?? tabs[0];
  return (
    <Page narrow title="Settings" about={`For the workspace ${workspace.name}. No change needs a restart.`}>
      <Tabs value={current?.id} onChange={(id) => navigate(`/settings/${id}`)} keepMounted={false}>
        <Tabs.List mb="lg" style={{ flexWrap: "nowrap" }}>
          {tabs.map(({ id, label }) => (
            <Tabs.Tab key={id} value={id} px="sm">
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {tabs.map(({ id, Content }) => (
          <Tabs.Panel key={id} value={id}>
            <Content />
          </Tabs.Panel>
        ))}
      </Tabs>
    </Page>
  );
}
