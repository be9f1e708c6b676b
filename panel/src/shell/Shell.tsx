import { AppShell, Burger, Drawer, Group } from "@mantine/core";
import { useDidUpdate, useDisclosure } from "@mantine/hooks";
import { Bug, Lock } from "lucide-react";
import { Component, type ReactNode, useRef } from "react";
import { Redirect, Route, Switch, useLocation } from "wouter";
import { FirstModel } from "../pages/setup/FirstModel";
import { Page } from "../parts/Page";
import { Empty } from "../parts/states";
import { Brand } from "../session/Doorway";
import { useSession } from "../session/session";
import { HOME, Missing } from "./Missing";
import { PLACES } from "./routes";
import { Sidebar } from "./Sidebar";

export function Shell() {
  const { is } = useSession();
  const [location] = useLocation();
  const [isMenuOpen, menu] = useDisclosure();
  const main = useRef<HTMLElement>(null);
  // As after a page load, the keyboard starts at the top of the new page. A chat keeps it in its message box.
  useDidUpdate(() => {
    menu.close();
    window.scrollTo(0, 0);
    if (!location.startsWith("/chat/")) main.current?.focus({ preventScroll: true });
  }, [location]);

  if (location === "/setup" && is("operator")) return <FirstModel />;
  return (
    <AppShell header={{ height: { base: 52, sm: 0 } }} navbar={{ width: 232, breakpoint: "sm" }}>
      <a href="#main" className="skip">
        Skip to content
      </a>
      <AppShell.Header hiddenFrom="sm">
        <Group h="100%" px="md" justify="space-between">
          <Brand />
          <Burger size="sm" opened={isMenuOpen} onClick={menu.toggle} aria-label="Menu" />
        </Group>
      </AppShell.Header>
      <AppShell.Navbar visibleFrom="sm" p="sm" aria-label="Pages" style={{ borderColor: "var(--line)" }}>
        <Sidebar />
      </AppShell.Navbar>
      <Drawer opened={isMenuOpen} onClose={menu.close} size={280} title={<Brand />}>
        <Sidebar />
      </Drawer>
      <AppShell.Main id="main" ref={main} tabIndex={-1}>
        <Boundary location={location}>
          <Switch>
            <Route path="/">
              <Redirect to="/chat" replace />
            </Route>
            {PLACES.flatMap(({ path, rank, pages }) =>
              Object.entries(pages).map(([rest, page]) => (
                <Route key={path + rest} path={path + rest} component={is(rank) ? page : Forbidden} />
              )),
            )}
            <Route component={Missing} />
          </Switch>
        </Boundary>
      </AppShell.Main>
    </AppShell>
  );
}

function Forbidden() {
  return (
    <Page title="Not for your role">
      <Empty icon={Lock} title="Your role does not open this page" action={HOME}>
        Ask the workspace's operator if you need something from it.
      </Empty>
    </Page>
  );
}

/** Keeps a fault in one page from blanking the whole panel. */
class Boundary extends Component<{ location: string; children: ReactNode }, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  override componentDidUpdate({ location }: { location: string }) {
    if (this.state.error && location !== this.props.location) this.setState({ error: undefined });
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="Something went wrong">
        <Empty icon={Bug} title="This page could not be drawn" action={HOME}>
          {String(this.state.error)}
        </Empty>
      </Page>
    );
  }
}
