//! The built-ins for teams, in the order of their cards.

use pier_server::Teams;
use pier_service::Service;

pub fn register(service: &Service) -> Teams {
    Teams::new(service)
        .with::<pier_github::GithubPlugin>()
        .with::<pier_code_truth::CodeTruth>()
        .with::<pier_cloudflare::Cloudflare>()
        .with::<pier_codex::Codex>()
        .with::<pier_review::Review>()
}
