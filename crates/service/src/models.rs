//! The models that a workspace could use, and a test of the one that it does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pier_core::{Fault, FaultCode, ModelChoice};
use pier_model::{Message, Model, Protocol, ProviderStatus, RegistryError, Request, ThinkingLevel};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Service, ServiceError, Workspace};

const TEST_PROMPT: &str = include_str!("../prompts/model_test.md");
const TEST_TOKENS: u64 = 256;
const TEST_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, ToSchema)]
pub struct ModelOffer {
    /// The `provider/id` that a new run gets, unless a plugin brings another. Null if there is none.
    current: Option<String>,
    providers: Vec<ProviderOffer>,
    /// What a provider of the workspace's own may speak.
    apis: Vec<ApiOffer>,
}

#[derive(Serialize, ToSchema)]
pub struct ApiOffer {
    name: &'static str,
    title: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderOffer {
    id: String,
    /// It has a key, or needs none.
    configured: bool,
    default_model: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedModel {
    id: String,
    name: String,
    /// For a million tokens, as is `outputUsd`.
    input_usd: f64,
    output_usd: f64,
    context_window: u64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ModelTest {
    model: String,
    text: String,
    duration_ms: u64,
}

impl Workspace {
    pub fn models_of(&self, provider: &str) -> Vec<ListedModel> {
        let listed = |Model { id, name, cost, context_window, .. }| ListedModel {
            id,
            name,
            input_usd: cost.rates.input,
            output_usd: cost.rates.output,
            context_window,
        };
        self.engine.models.models_of(provider).into_iter().map(listed).collect()
    }
}

impl Service {
    pub fn model_offer(&self, workspace: &Workspace) -> ModelOffer {
        let models = &workspace.engine.models;
        let offered = |ProviderStatus { id, configured, .. }| {
            let default_model = models.default_model(Some(&id)).ok()?.id.clone();
            Some(ProviderOffer { id, configured, default_model })
        };
        ModelOffer {
            current: self.current_model(workspace).ok().map(|model| model.full_name()),
            providers: models.statuses().into_iter().filter_map(offered).collect(),
            apis: Protocol::all().map(|api| ApiOffer { name: api.name(), title: api.title() }).collect(),
        }
    }

    /// Sends one short request, without retries. It belongs to no run, so no budget counts it.
    pub async fn test_model(&self, workspace: &Workspace) -> Result<ModelTest, ServiceError> {
        let (model, began) = (self.current_model(workspace).map_err(Fault::from)?, Instant::now());
        let ask = async {
            let client = workspace.engine.models.client(model.clone()).await?;
            let messages = [Arc::new(Message::user(TEST_PROMPT.trim()))];
            let request = Request {
                system: "",
                messages: &messages,
                tools: &[],
                thinking: ThinkingLevel::Off,
                max_tokens: TEST_TOKENS,
                session_id: None,
            };
            let mut reply = client.send(request).await?;
            while reply.next().await?.is_some() {}
            Ok::<_, Fault>(workspace.engine.secrets.redact(&reply.message().text()).into())
        };
        let silent = |_| Fault::new(FaultCode::ModelUnavailable, "the provider did not answer within 30 seconds");
        let text = tokio::time::timeout(TEST_PATIENCE, ask).await.map_err(silent)??;
        Ok(ModelTest { model: model.full_name(), text, duration_ms: began.elapsed().as_millis() as u64 })
    }

    fn current_model(&self, workspace: &Workspace) -> Result<Arc<Model>, RegistryError> {
        self.choose_model(workspace, workspace.model.model.clone()).find(&workspace.engine.models)
    }

    /// Only the default workspace falls back on the host's variables and files.
    pub(crate) fn choose_model(&self, workspace: &Workspace, asked: Option<String>) -> ModelChoice {
        if workspace.is_default() {
            return self.owner.choose_model(asked.as_deref(), None, &self.settings);
        }
        asked.map_or(ModelChoice::Default { provider: None }, ModelChoice::Named)
    }
}
