import { Button, List, Table, Text } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { ShieldCheck } from "lucide-react";
import type { Draft } from "../../api/changes";
import { api, bodyOf, type Schemas } from "../../api/client";
import { sentence } from "../../format";
import { Section } from "../../parts/Page";
import { Failure, Notice } from "../../parts/states";
import { useSession } from "../../session/session";

type Props = { draft: Draft<Schemas["PluginEntry"]> };

/** The check cannot tell which files a plugin means. */
const lacksPath = (grant: string) => grant.endsWith("=.");

export function Check({ draft }: Props) {
  const { here } = useSession();
  const path = draft.value.path.trim();
  const check = useMutation({
    mutationFn: (path: string) =>
      bodyOf(api.POST("/api/admin/workspaces/{workspace}/plugins/check", { ...here, body: { path } })),
  });
  const isCurrent = check.variables === path;
  return (
    <Section
      title="Check"
      about="Runs the file's factory once, confined, with no network and none of your files, to see what it registers."
      actions={
        <Button
          variant="default"
          leftSection={<ShieldCheck size={16} />}
          disabled={!path}
          loading={check.isPending}
          onClick={() => check.mutate(path)}
        >
          Check
        </Button>
      }
    >
      {isCurrent && <Failure error={check.error} />}
      {isCurrent && check.data && <Report report={check.data} draft={draft} />}
    </Section>
  );
}

function Report({ report, draft }: Props & { report: Schemas["PluginCheck"] }) {
  const { tools, hooks, commands, providers, trust, unsupported, error } = report;
  const facts = {
    Tools: tools.join(", ") || (error ? "" : "None"),
    Hooks: hooks.join(", "),
    Commands: commands.join(", "),
    Providers: providers.join(", "),
    Engine: `${report.engine}: ${report.engineReason}`,
    "Seems to need": [trust.execution, ...trust.grants].join(", "),
    Because: trust.reasons.join("\n"),
  };
  // The operator's own grants stay, with the execution that they may need.
  const own = draft.value.grants ?? [];
  const suggested = {
    tools,
    execution: own.length > 0 && draft.value.execution === "sandboxed" ? "sandboxed" : trust.execution,
    grants: [...new Set([...own, ...trust.grants.filter((grant) => !lacksPath(grant))])],
  };
  const isFilled = Object.entries(suggested).every(
    ([name, value]) => String(draft.value[name as keyof typeof suggested]) === String(value),
  );
  return (
    <>
      {error && (
        <Notice tone="bad" title="Its factory did not finish">
          {sentence(error)}
        </Notice>
      )}
      <Table verticalSpacing={6} horizontalSpacing={0}>
        <Table.Tbody>
          {Object.entries(facts)
            .filter(([, text]) => text)
            .map(([name, text]) => (
              <Table.Tr key={name}>
                <Table.Th scope="row" w={110}>
                  {name}
                </Table.Th>
                <Table.Td className="wrap" style={{ whiteSpace: "pre-line" }}>
                  {text}
                </Table.Td>
              </Table.Tr>
            ))}
        </Table.Tbody>
      </Table>
      {unsupported.length > 0 && (
        <Notice tone="warn" title="Not all of it will work in Pier">
          <List size="sm">
            {[...new Set(unsupported)].map((line) => (
              <List.Item key={line}>{line}</List.Item>
            ))}
          </List>
        </Notice>
      )}
      {trust.grants.some(lacksPath) && (
        <Text c="dimmed">It uses files, and only you know which. Add their absolute paths to its grants below.</Text>
      )}
      {!error && (
        <Button variant="light" w="fit-content" onClick={() => draft.set(suggested)} aria-live="polite">
          {isFilled ? "Filled in below" : "Fill in the tools and grants"}
        </Button>
      )}
    </>
  );
}
