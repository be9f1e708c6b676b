import { NativeSelect, Select, SimpleGrid, TextInput } from "@mantine/core";
import { type Draft, useDraft } from "../../api/changes";
import { api, queries, type Schemas } from "../../api/client";
import { capitalised, count, dollars } from "../../format";
import { DraftForm } from "../../parts/forms";
import { OptionalNumber } from "../../parts/OptionalNumber";
import { Loaded } from "../../parts/states";
import { useSession } from "../../session/session";
import { type Choice, choiceOf, picked, settingsOf, unusedName } from "./choice";

const THINKING = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

interface Props {
  label?: string;
  onSaved(): void;
}

export function ModelForm(props: Props) {
  const { here } = useSession();
  const saved = queries.useQuery("get", "/api/admin/workspaces/{workspace}/model", here);
  const offer = queries.useQuery("get", "/api/admin/workspaces/{workspace}/model/providers", here);
  return (
    <Loaded query={saved}>
      {(saved) => <Loaded query={offer}>{(offer) => <Fields {...props} saved={saved} offer={offer} />}</Loaded>}
    </Loaded>
  );
}

interface FieldsProps extends Props {
  saved: Schemas["Revised_ModelSettings"];
  offer: Schemas["ModelOffer"];
}

function Fields({ saved, offer, label, onSaved }: FieldsProps) {
  const { here, workspace } = useSession();
  const draft = useDraft({ ...saved, value: choiceOf(saved.value, offer) }, async ({ revision, value }) => {
    const body = { revision, value: settingsOf(saved.value, value) };
    await api.PUT("/api/admin/workspaces/{workspace}/model", { ...here, body });
    // Second, since a new provider must exist before it can have a key.
    if (value.key) {
      const params = { path: { workspace: workspace.id, provider: value.provider } };
      await api.PUT("/api/admin/workspaces/{workspace}/keys/{provider}", { params, body: { key: value.key } });
    }
    onSaved();
  });
  const { value, set } = draft;
  const [newName, chosen] = [unusedName(offer), offer.providers.find(({ id }) => id === value.provider)];
  const pick = (provider: string) => {
    const model = offer.providers.find(({ id }) => id === provider)?.defaultModel ?? "";
    const blank = provider === newName && { endpoint: { api: "openai-completions", baseUrl: "" } };
    set({ ...picked(saved.value, provider, model), ...blank });
  };
  const providers = [
    { value: "", label: "Choose a provider", disabled: true },
    ...offer.providers.map(({ id, configured }) => ({ value: id, label: configured ? `${id} (set up)` : id })),
    { value: newName, label: "Another endpoint, such as Ollama or a gateway" },
  ];
  return (
    <DraftForm draft={draft} label={label}>
      <NativeSelect
        label="Provider"
        data={providers}
        value={value.provider}
        onChange={(event) => pick(event.target.value)}
        required
      />
      {value.endpoint ? (
        <EndpointFields draft={draft} endpoint={value.endpoint} apis={offer.apis} />
      ) : (
        <CatalogModel draft={draft} />
      )}
      <TextInput
        label="API key"
        type="password"
        pattern="\s*[!-~]*\s*"
        title="The key alone, without spaces"
        autoComplete="off"
        value={value.key}
        onChange={(event) => set({ key: event.target.value })}
        description={
          chosen?.configured
            ? "Leave it empty to keep the key that the provider has, if any."
            : "Stored encrypted, and never shown again."
        }
      />
      {!label && (
        <NativeSelect
          label="Thinking"
          description="More thinking costs more, and takes longer."
          data={[{ value: "", label: "Default" }, ...THINKING.map((value) => ({ value, label: capitalised(value) }))]}
          value={value.thinking}
          onChange={(event) => set({ thinking: event.target.value })}
        />
      )}
    </DraftForm>
  );
}

function CatalogModel({ draft: { value, set } }: { draft: Draft<Choice> }) {
  const params = { path: { workspace: useSession().workspace.id, provider: value.provider } };
  const { data: models = [], error } = queries.useQuery(
    "get",
    "/api/admin/workspaces/{workspace}/model/providers/{provider}",
    { params },
    { enabled: value.provider !== "" },
  );
  const model = models.find(({ id }) => id === value.model);
  return (
    <Select
      label="Model"
      searchable
      allowDeselect={false}
      disabled={!value.provider}
      data={models.map(({ id }) => id)}
      value={value.model || null}
      onChange={(model) => set({ provider: value.provider, model: model ?? "" })}
      nothingFoundMessage="No such model"
      error={error instanceof Error && error.message}
      description={
        model &&
        `${model.name}: ${dollars(model.inputUsd)} in and ${dollars(model.outputUsd)} out per million tokens, ` +
          `${count(model.contextWindow)} tokens of context.`
      }
    />
  );
}

interface EndpointProps {
  draft: Draft<Choice>;
  endpoint: NonNullable<Choice["endpoint"]>;
  apis: Schemas["ApiOffer"][];
}

function EndpointFields({ draft, endpoint, apis }: EndpointProps) {
  const { value, set } = draft;
  return (
    <>
      <TextInput
        label="Base URL"
        type="url"
        placeholder="http://localhost:11434/v1"
        value={endpoint.baseUrl}
        onChange={(event) => set({ endpoint: { ...endpoint, baseUrl: event.target.value } })}
        required
      />
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <NativeSelect
          label="Protocol"
          data={apis.map(({ name, title }) => ({ value: name, label: title }))}
          value={endpoint.api}
          onChange={(event) => set({ endpoint: { ...endpoint, api: event.target.value } })}
        />
        <TextInput
          label="Model"
          value={value.model}
          onChange={(event) => set({ model: event.target.value })}
          required
        />
        <OptionalNumber
          money
          label="Input price"
          description="Per million tokens. Budgets count by it."
          placeholder="Free"
          value={value.input}
          onChange={(input) => set({ input })}
        />
        <OptionalNumber
          money
          label="Output price"
          placeholder="Free"
          value={value.output}
          onChange={(output) => set({ output })}
        />
      </SimpleGrid>
    </>
  );
}
