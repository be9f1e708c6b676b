// One form for every built-in, drawn from its declaration.

import { Code, Group, NativeSelect, Switch, Textarea, TextInput } from "@mantine/core";
import { useParams } from "wouter";
import { useDraft } from "../../api/changes";
import { api } from "../../api/client";
import { DraftForm } from "../../parts/forms";
import { Page, Section } from "../../parts/Page";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";
import { Missing } from "../../shell/Missing";
import { Health, Statuses } from "./Health";
import { SAVE_NOTE, statusOf, useBuiltins, useDeclarations, useStatuses } from "./registry";
import { useSecrets } from "./Secrets";

type Declaration = NonNullable<ReturnType<typeof useDeclarations>["data"]>[number];
type Saved = NonNullable<ReturnType<typeof useBuiltins>["data"]>;

/** A key of the draft that no variable can have. */
const ENABLED = "-enabled";

export function BuiltinPage() {
  const { name } = useParams<{ name: string }>();
  const [declarations, builtins, statuses] = [useDeclarations(), useBuiltins(), useStatuses()];
  const declaration = declarations.data?.find((it) => it.name === name);
  if (declarations.data && !declaration) return <Missing />;
  const status = statusOf(statuses.data, "builtin", name);
  return (
    <Page
      narrow
      back={["Plugins", "/plugins"]}
      title={declaration?.title ?? name}
      about={declaration?.summary}
      actions={builtins.data && <Statuses enabled={!!(declaration?.listed || builtins.data.value[name]?.enabled)} />}
    >
      <Health status={status} />
      <Loaded query={declarations.data ? builtins : { ...declarations, data: undefined }}>
        {(saved) => declaration && <Fields key={name} declaration={declaration} saved={saved} />}
      </Loaded>
    </Page>
  );
}

function Fields({ declaration, saved }: { declaration: Declaration; saved: Saved }) {
  const { name, tools, listed, inherited, settings } = declaration;
  const { here } = useSession();
  const secrets = useSecrets();
  const own = saved.value[name];
  const flat: Record<string, string> = { ...own?.settings, [ENABLED]: own?.enabled ? "on" : "" };
  const draft = useDraft({ revision: saved.revision, value: flat }, async ({ revision, value }) => {
    const typed = (isSecret: boolean) =>
      settings.flatMap(({ variable, kind }): [string, string][] => {
        const text = value[variable];
        return text && (kind === "secret") === isSecret ? [[variable, text]] : [];
      });
    const plain = Object.fromEntries(typed(false));
    const body = { revision, value: { ...saved.value, [name]: { enabled: !!value[ENABLED], settings: plain } } };
    await api.PUT("/api/admin/workspaces/{workspace}/builtins", { ...here, body });
    // Last, so that a refused save replaces no secret.
    for (const [variable, secret] of typed(true)) await secrets.save(variable, secret);
  });
  const fallback = (variable: string) => {
    if (secrets.names.data?.includes(variable)) return "Saved. Type to replace it.";
    return inherited.includes(variable) ? "Set in Pier's environment" : undefined;
  };
  return (
    <DraftForm draft={draft} note={SAVE_NOTE}>
      <Section title="Availability">
        <Switch
          label="Enabled"
          description={listed && "PI_PLUGINS names it, so it is always on."}
          disabled={listed}
          checked={listed || !!draft.value[ENABLED]}
          onChange={(event) => draft.set({ [ENABLED]: event.target.checked ? "on" : "" })}
        />
        {tools.length > 0 && (
          <Group gap={6}>
            Tools:
            {tools.map((tool) => (
              <Code key={tool}>{tool}</Code>
            ))}
          </Group>
        )}
      </Section>
      {settings.length > 0 && (
        <Section title="Settings">
          {settings.map((setting) => (
            <Field
              key={setting.variable}
              setting={setting}
              placeholder={fallback(setting.variable)}
              value={draft.value[setting.variable] ?? ""}
              onChange={({ target }) => draft.set({ [setting.variable]: target.value })}
            />
          ))}
        </Section>
      )}
    </DraftForm>
  );
}

interface FieldProps {
  setting: Declaration["settings"][number];
  placeholder?: string;
  value: string;
  onChange(event: { target: { value: string } }): void;
}

function Field({ setting, placeholder, ...bound }: FieldProps) {
  const common = { label: setting.label, description: setting.help, ...bound };
  switch (setting.kind) {
    case "choice":
      return <NativeSelect {...common} data={[{ value: "", label: placeholder ?? "Default" }, ...setting.options]} />;
    case "integer":
      return <TextInput {...common} placeholder={placeholder} type="number" min={setting.min} max={setting.max} />;
    case "json":
      return (
        <Textarea {...common} placeholder={placeholder} rows={10} classNames={{ input: "mono" }} resize="vertical" />
      );
    case "secret":
      return <TextInput {...common} placeholder={placeholder} type="password" autoComplete="off" />;
    case "text":
      return <TextInput {...common} placeholder={placeholder} />;
  }
}
