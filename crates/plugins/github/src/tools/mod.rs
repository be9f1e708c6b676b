mod find;
mod issue;
mod link;

use pier_model::Tool;
use serde_json::{Value, json};

pub(crate) use find::FindRepository;
pub(crate) use issue::ProposeIssue;
pub(crate) use link::LinkAccount;

pub(crate) const PROPOSE_ISSUE: &str = "propose_github_issue";
pub(crate) const FIND_REPOSITORY: &str = "find_connected_repository";
pub(crate) const LINK_ACCOUNT: &str = "link_github_account";
/// How many repositories a model is shown at once.
const MOST_SHOWN: usize = 20;

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Tool {
    let parameters =
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    Tool { name: name.into(), description: description.trim().into(), parameters }
}
