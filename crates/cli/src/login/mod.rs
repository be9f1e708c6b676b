//! `pier login`

mod browser;
mod device;
mod redirect;
mod terminal;

use std::io::{IsTerminal, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use pier_config::PiSettings;
use pier_core::{Event, Mode, ModelChoice, Problem, Session, SessionOptions, ThreadInfo};
use pier_extensions::Extensions;
use pier_model::{Issuer, Registry, Subscription, ThinkingLevel};
use pier_sandbox::Execution;
use pier_store::DEFAULT_WORKSPACE;

use crate::Context;
use crate::failure::{Failure, say};
use crate::trust::TrustArguments;
use terminal::Terminal;

/// In bytes.
const LONGEST_KEY: u64 = 16_384;
const SIGN_IN_LIMIT: Duration = Duration::from_secs(30 * 60);

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as anthropic or google, whose key is asked for; or openai, openrouter or xai, which are signed in to.
    /// A key on standard input is stored for any provider
    provider: String,

    /// The extension that registers the provider. If it has an OAuth login, that is run
    #[arg(short, long = "extension", value_name = "PATH")]
    extensions: Vec<PathBuf>,

    /// Store an API key even if the provider has an OAuth login
    #[arg(long)]
    key: bool,

    /// Sign in even if standard input is not a terminal
    #[arg(long, conflicts_with = "key")]
    sign_in: bool,

    #[command(flatten)]
    trust: TrustArguments,
}

pub fn main(context: &Context, arguments: &Arguments) -> Result<(), Failure> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        if arguments.extensions.is_empty() {
            return log_in(context, arguments, &context.models()?).await;
        }
        let session = load(context, arguments).await?;
        log_in(context, arguments, &session.control().registry()).await
    })
}

async fn log_in(context: &Context, arguments: &Arguments, registry: &Registry) -> Result<(), Failure> {
    let Arguments { provider, key, sign_in, .. } = arguments;
    registry.check_provider(provider)?;
    match Subscription::of(provider, &context.env) {
        _ if *key => return store_key(context, provider),
        _ if registry.offers_login(provider) => registry.log_in(provider).await?,
        Some(subscription) if *sign_in || std::io::stdin().is_terminal() => {
            say(&format!("signing in to your {provider} account; to store an API key instead, add --key"));
            let login = tokio::time::timeout(SIGN_IN_LIMIT, sign_in_to(&subscription, context)).await;
            let login = login.unwrap_or_else(|_| Err("it was not finished in time".into()));
            let login = login.map_err(|cause| Failure::new(format!("the sign-in to {provider} failed: {cause}")))?;
            registry.store_login(provider, login).await?;
        }
        None if *sign_in => {
            return Err(Failure::new(format!(
                "Pier cannot sign in to {provider}: leave out --sign-in to store an API key"
            )));
        }
        _ => return store_key(context, provider),
    }
    say(&format!("saved the login for {provider} in {}", context.paths.auth_file.display()));
    Ok(())
}

async fn sign_in_to(subscription: &Subscription, context: &Context) -> Result<serde_json::Value, String> {
    match subscription.issuer {
        Issuer::OpenAi => browser::openai(subscription, &context.paths).await,
        Issuer::OpenRouter => browser::openrouter(subscription).await,
        Issuer::Xai => device::xai(subscription).await,
    }
}

/// Runs the extensions' factories. The session never starts, so no event fires and no thread is stored.
async fn load(context: &Context, Arguments { extensions, trust, .. }: &Arguments) -> Result<Session, Failure> {
    let paths = extensions.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let cwd = context.paths.workdir.clone();
    let options = context.extension_options(paths, &cwd, trust.trust(context, Execution::Trusted)?, trust.engine)?;
    let (workspace, name) = (DEFAULT_WORKSPACE.into(), "login".into());
    let options = SessionOptions {
        thread: ThreadInfo { workspace, name, cwd, mode: Mode::Print, flags: serde_json::Map::new() },
        plugins: vec![Arc::new(Extensions::start(options)?)],
        model: ModelChoice::Default { provider: None },
        thinking: ThinkingLevel::Off,
        context_files: Vec::new(),
        listener: Arc::new(|event| {
            if let Event::ExtensionError(Problem { plugin, event, error }) = event {
                say(&format!("{plugin} ({event}): {error}"));
            }
        }),
        dialogs: Some(Arc::new(Terminal::default())),
    };
    Ok(Session::open(&crate::run::engine(context, &PiSettings::load(&context.paths)?)?, options).await?)
}

fn store_key(context: &Context, provider: &str) -> Result<(), Failure> {
    let stdin = std::io::stdin();
    let typed = if stdin.is_terminal() {
        rpassword::prompt_password(format!("API key for {provider}: "))?
    } else {
        std::io::read_to_string(stdin.take(LONGEST_KEY + 1))?
    };

    let key = typed.trim_start_matches('\u{feff}').trim();
    if key.is_empty() {
        return Err(Failure::new("no key was given"));
    }
    if typed.len() as u64 > LONGEST_KEY || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Failure::new("that is not an API key: give the key alone, on one line, without spaces"));
    }
    pier_model::save_api_key(&context.paths.auth_file, provider, key)?;
    say(&format!("saved the key for {provider} in {}", context.paths.auth_file.display()));
    Ok(())
}
