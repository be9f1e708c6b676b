import { Avatar, Menu, Stack, Text, TextInput, UnstyledButton, useMantineColorScheme } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { Check, ChevronsUpDown, LogOut, Monitor, Moon, Plus, Sun, UserRound } from "lucide-react";
import { Link, useLocation } from "wouter";
import { api, bodyOf, queries } from "../api/client";
import { capitalised } from "../format";
import logo from "../logo.svg";
import { Dialog, type Fields } from "../parts/forms";
import { Notice } from "../parts/states";
import { logOut, remembered, useSession } from "../session/session";
import { GROUPS } from "./routes";

const SCHEMES = [
  ["auto", "As the system", Monitor],
  ["light", "Light", Sun],
  ["dark", "Dark", Moon],
] as const;

export function Sidebar() {
  const { is, member } = useSession();
  const [location] = useLocation();
  const me = queries.useQuery("get", "/api/v1/me", {}, { enabled: member !== undefined });
  const groups = Object.entries(GROUPS).map(([name, all]) => [name, all.filter(({ rank }) => is(rank))] as const);
  return (
    <Stack h="100%" gap="md" style={{ overflowY: "auto" }}>
      <Workspaces />
      {me.data?.paused && <Notice tone="warn">Paused. No run starts.</Notice>}
      {groups
        .filter(([, places]) => places.length > 0)
        .map(([name, places]) => (
          <Stack key={name} gap={2}>
            <Text size="xs" c="dimmed" px={10} pb={2}>
              {name}
            </Text>
            {places.map(({ label, icon: Icon, path }) => (
              <Link key={path} href={path} className="nav-link" aria-current={location.startsWith(path) || undefined}>
                <Icon size={17} />
                {label}
              </Link>
            ))}
          </Stack>
        ))}
      <Person />
    </Stack>
  );
}

function Names({ first, second }: { first: string; second: string }) {
  return (
    <span className="wrap" style={{ flex: 1 }}>
      <Text span display="block" fw={600} c="var(--mantine-color-text)" truncate>
        {first}
      </Text>
      <Text span display="block" size="xs">
        {second}
      </Text>
    </span>
  );
}

function Workspaces() {
  const { workspace, workspaces, is, restart } = useSession();
  const [location, navigate] = useLocation();
  const [opened, { open, close }] = useDisclosure();
  const enter = async (id: string, path: string) => {
    remembered.workspace(id);
    await restart();
    navigate(path);
  };
  const create = async (fields: Fields) => {
    const made = await bodyOf(api.POST("/api/admin/workspaces", { body: { name: fields("name") } }));
    await enter(made.id, "/settings/model");
  };
  const current = (
    <>
      <img src={logo} alt="" width={30} height={30} />
      <Names first={workspace.name} second="Pier workspace" />
    </>
  );
  if (!is("operator")) return <div className="nav-link">{current}</div>;
  return (
    <>
      <Menu width="target">
        <Menu.Target>
          <UnstyledButton className="nav-link">
            {current}
            <ChevronsUpDown size={15} />
          </UnstyledButton>
        </Menu.Target>
        <Menu.Dropdown mah="70vh" style={{ overflowY: "auto" }}>
          {workspaces.map(({ id, name }) => (
            <Menu.Item
              key={id}
              rightSection={id === workspace.id && <Check size={15} />}
              onClick={() => enter(id, `/${location.split("/")[1]}`)}
            >
              {name}
            </Menu.Item>
          ))}
          <Menu.Divider />
          <Menu.Item leftSection={<Plus size={15} />} onClick={open}>
            New workspace
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      <Dialog opened={opened} close={close} title="New workspace" verb="Make workspace" act={create}>
        <Text c="dimmed">It starts empty, with none of this workspace's keys, plugins or members.</Text>
        <TextInput name="name" label="Name" required data-autofocus />
      </Dialog>
    </>
  );
}

function Person() {
  const { name, rank, is, restart } = useSession();
  const { colorScheme, setColorScheme } = useMantineColorScheme();
  return (
    <Menu width="target" position="top">
      <Menu.Target>
        <UnstyledButton className="nav-link" mt="auto">
          <Avatar size={30} name={name} component="span" aria-hidden />
          <Names first={name} second={capitalised(rank)} />
          <ChevronsUpDown size={15} />
        </UnstyledButton>
      </Menu.Target>
      <Menu.Dropdown>
        {SCHEMES.map(([scheme, label, Icon]) => (
          <Menu.Item
            key={scheme}
            leftSection={<Icon size={15} />}
            rightSection={scheme === colorScheme && <Check size={15} />}
            onClick={() => setColorScheme(scheme)}
          >
            {label}
          </Menu.Item>
        ))}
        <Menu.Divider />
        {is("operator") && (
          <Menu.Item component={Link} href="/account" leftSection={<UserRound size={15} />}>
            Account
          </Menu.Item>
        )}
        <Menu.Item leftSection={<LogOut size={15} />} onClick={() => logOut().then(restart)}>
          Log out
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
