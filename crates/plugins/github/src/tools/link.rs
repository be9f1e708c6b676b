use async_trait::async_trait;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::ServiceError;
use pier_service::team::{Caller, TeamTool};
use serde_json::{Value, json};

use super::{LINK_ACCOUNT, tool};
use crate::linking;

const DESCRIPTION: &str = include_str!("../../prompts/link_github_account.md");
const FAULTS: [&str; 4] =
    ["private_chat_required", "github_not_connected", "github_link_code_invalid", "github_account_taken"];

pub(crate) struct LinkAccount;

#[async_trait]
impl TeamTool for LinkAccount {
    fn tool(&self) -> Tool {
        tool(LINK_ACCOUNT, DESCRIPTION, json!({ "code": { "type": "string", "maxLength": 40 } }), &[])
    }

    fn faults(&self) -> Vec<&'static str> {
        FAULTS.to_vec()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        if !caller.is_private || !caller.is_interactive {
            return Err(ToolFault::new("private_chat_required", "others would see the link"));
        }
        match arguments["code"].as_str().filter(|code| !code.trim().is_empty()) {
            Some(code) => Ok(json!({ "linked": linking::confirm(caller, code).await.map_err(fault)?.login })),
            None => Ok(json!({ "url": linking::begin(caller).await.map_err(fault)?, "expiresInMinutes": 10 })),
        }
    }
}

fn fault(error: ServiceError) -> ToolFault {
    match FAULTS.into_iter().find(|code| error.code == *code) {
        Some(code) => ToolFault::new(code, error),
        None => error.into(),
    }
}
