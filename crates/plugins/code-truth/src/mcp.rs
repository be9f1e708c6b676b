//! The same tools for any MCP client, over standard input and output.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
pub use pier_index::MAX_TARGETS;
use pier_index::{Call, CallError, Index, Progress, REFRESH_AFTER, SKILL, Target};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::task::spawn_blocking;

/// Somebody may be editing a folder, and looking for changes in one is cheap.
const REFRESH_FOLDER_AFTER: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(10);

pub enum Source {
    /// An absolute path.
    Folder(PathBuf),
    /// A URL that git understands.
    Git(String),
}

struct Repository {
    name: String,
    source: Source,
    index: Index,
    progress: Progress,
    /// When to look for changes again. It is locked for the whole of a refresh.
    due: Mutex<Instant>,
    error: Mutex<Option<String>>,
}

impl Repository {
    fn new(name: String, source: Source, cache: &Path) -> Self {
        let index = match &source {
            Source::Folder(path) => Index::cached(cache, path.as_os_str().as_encoded_bytes()),
            Source::Git(url) => Index::cached(cache, url.as_bytes()),
        };
        Self { name, source, index, progress: Progress::default(), due: Instant::now().into(), error: None.into() }
    }

    /// Waits for a refresh that is under way, or makes one that is due.
    fn refresh(&self) {
        let mut due = self.due.lock();
        if Instant::now() < *due {
            return;
        }
        let (built, pause) = match &self.source {
            Source::Folder(path) => (self.index.build_from_folder(path, &self.progress), REFRESH_FOLDER_AFTER),
            Source::Git(url) => (self.index.build_from_git(url, &self.progress), REFRESH_AFTER),
        };
        *due = Instant::now() + if built.is_ok() { pause } else { RETRY_AFTER };
        *self.error.lock() = built.err().map(|error| format!("{}: {error}", error.code()));
    }

    /// Makes the index fit to answer. Only the first index of a remote repository is waited for.
    fn prepare(self: &Arc<Self>) {
        if matches!(self.source, Source::Folder(_)) || self.index.current().is_none() {
            self.refresh();
        } else if self.due.try_lock().is_some_and(|due| *due <= Instant::now()) {
            let repository = self.clone();
            spawn_blocking(move || repository.refresh());
        }
    }

    fn target(&self) -> Target {
        let (snapshot, error) = (self.index.current(), self.error.lock().clone());
        Target { name: self.name.clone(), description: String::new(), snapshot, error }
    }
}

#[derive(Clone)]
struct Server(Arc<[Arc<Repository>]>);

impl Server {
    fn answer(&self, request: CallToolRequestParams) -> Result<String, CallError> {
        let call = Call::parse(&request.name, &request.arguments.unwrap_or_default().into())?;
        for repository in self.0.iter().filter(|it| call.target().is_none_or(|name| it.name.eq_ignore_ascii_case(name)))
        {
            repository.prepare();
        }
        call.run(&self.0.iter().map(|repository| repository.target()).collect::<Vec<_>>())
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let names: Vec<_> = self.0.iter().map(|repository| repository.name.as_str()).collect();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pier-code-truth", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{SKILL}\nThe targets are: {}.", names.join(", ")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = pier_index::tools().iter().map(|tool| {
            let schema = Arc::new(tool.parameters.as_object().cloned().unwrap_or_default());
            let annotations = ToolAnnotations::new().read_only(true).open_world(false);
            Tool::new(tool.name.as_str(), tool.description.as_str(), schema).with_annotations(annotations)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let server = self.clone();
        match spawn_blocking(move || server.answer(request)).await {
            Ok(Ok(json)) => Ok(CallToolResult::success(vec![ContentBlock::text(json)]).into()),
            Ok(Err(error)) if error.code == "unknown_tool" => Err(ErrorData::invalid_params(error.to_string(), None)),
            Ok(Err(error)) => Ok(CallToolResult::error(vec![ContentBlock::text(error.to_string())]).into()),
            Err(panic) => Err(ErrorData::internal_error(panic.to_string(), None)),
        }
    }
}

/// Serves named repositories until the client hangs up. Their indexes are kept in `cache`, and begun at once.
pub async fn serve(repositories: Vec<(String, Source)>, cache: &Path) -> io::Result<()> {
    let repositories = repositories.into_iter().map(|(name, source)| Arc::new(Repository::new(name, source, cache)));
    let server = Server(repositories.collect());
    let all = server.0.clone();
    spawn_blocking(move || all.iter().for_each(|repository| repository.refresh()));

    let served = match server.clone().serve(rmcp::transport::stdio()).await {
        Ok(session) => session.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error.to_string())),
    };
    for repository in server.0.iter() {
        repository.progress.cancel();
    }
    served
}
