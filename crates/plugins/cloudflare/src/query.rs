//! `query_cloudflare`.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use pier_core::ToolFault;
use pier_model::Tool;
use pier_service::team::{Caller, TeamTool};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Deployment, Http, Project, Record};
use crate::fault::{self, Fault, RESPONSE_TOO_LARGE};
use crate::names::{Id, domain, is_project};
use crate::session::Session;

pub const TOOL: &str = "query_cloudflare";
const LARGEST_RESULT: usize = 24_000;
const PAGE_SIZE: u64 = 20;
/// Cloudflare has refused larger pages of projects.
const PROJECTS_PAGE_SIZE: u64 = 10;

pub struct QueryTool {
    pub http: Arc<Http>,
    pub grant: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "resource", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Query {
    Zones,
    DnsRecords {
        zone_id: Id,
        name: Option<String>,
        #[serde(rename = "type")]
        kind: Option<String>,
    },
    PagesProjects,
    PagesDeployments {
        project_name: String,
    },
}

#[async_trait]
impl TeamTool for QueryTool {
    fn tool(&self) -> Tool {
        let properties = json!({
            "resource": { "type": "string", "enum": ["zones", "dns_records", "pages_projects", "pages_deployments"] },
            "zoneId": { "type": "string" },
            "name": { "type": "string", "maxLength": 253, "description": "Only records with this whole name" },
            "type": { "type": "string", "maxLength": 10, "description": "Only records of this type, such as MX" },
            "projectName": { "type": "string", "maxLength": 58 },
            "page": { "type": "integer", "minimum": 1, "maximum": 1000 },
        });
        Tool {
            name: TOOL.into(),
            description: include_str!("../prompts/query_cloudflare.md").trim().into(),
            parameters: json!({ "type": "object", "properties": properties, "required": ["resource"], "additionalProperties": false }),
        }
    }

    fn faults(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn explained_faults(&self) -> &'static [&'static str] {
        fault::OF_TOOLS
    }

    fn grant(&self) -> Option<String> {
        self.grant.clone()
    }

    async fn run(&self, caller: &Caller, arguments: Value) -> Result<Value, ToolFault> {
        let session = Session::of_caller(&self.http, caller)?;
        let query = Query::deserialize(&arguments).map_err(Fault::invalid)?;
        let mut answer = query.answer(&session, arguments["page"].as_u64().unwrap_or(1)).await?;
        answer["resource"] = arguments["resource"].clone();
        if answer.to_string().len() > LARGEST_RESULT {
            let advice = format!("the result is over {LARGEST_RESULT} bytes: ask for records by name or type");
            return Err(Fault::new(RESPONSE_TOO_LARGE, advice).into());
        }
        session.current_workspace().await?;
        Ok(answer)
    }
}

impl Query {
    async fn answer(self, session: &Session, page: u64) -> Result<Value, Fault> {
        let projects = format!("/accounts/{}/pages/projects", session.settings.account_id);
        Ok(match self {
            Self::Zones => json!({ "result": granted_zones(session).await? }),
            Self::DnsRecords { zone_id, name, kind } => {
                session.check_grant(&zone_id)?;
                let whole = |name: String| domain(&name).ok_or_else(|| Fault::invalid("name must be a domain name"));
                let (name, kind) = (name.map(whole).transpose()?, kind.map(|kind| kind.to_ascii_uppercase()));
                let filters = [("name.exact", name.as_deref()), ("type", kind.as_deref())];
                let filters: Vec<_> = filters.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
                let api = session.api().await?;
                api.zone(&zone_id).await?;
                json!(api.page::<Record>(&format!("/zones/{zone_id}/dns_records"), &filters, page, PAGE_SIZE).await?)
            }
            Self::PagesProjects => {
                json!(session.api().await?.page::<Project>(&projects, &[], page, PROJECTS_PAGE_SIZE).await?)
            }
            Self::PagesDeployments { project_name } => {
                if !is_project(&project_name) {
                    return Err(Fault::invalid("projectName must be 1 to 58 lowercase letters, digits or dashes"));
                }
                let path = format!("{projects}/{project_name}/deployments");
                json!(session.api().await?.page::<Deployment>(&path, &[], page, PAGE_SIZE).await?)
            }
        })
    }
}

/// A zone that cannot be read is listed with its fault, and does not hide the others.
async fn granted_zones(session: &Session) -> Result<Vec<Value>, Fault> {
    let (api, ids) = (session.api().await?, &session.settings.zone_ids);
    let zones = join_all(ids.iter().map(|id| api.zone(id))).await;
    if let Some(Err(fault)) = zones.first()
        && zones.iter().all(Result::is_err)
    {
        return Err(fault.clone());
    }
    let entries = ids.iter().zip(zones).map(|(id, zone)| match zone {
        Ok(zone) => json!(zone),
        Err(fault) => json!({ "id": id, "error": fault.code }),
    });
    Ok(entries.collect())
}
