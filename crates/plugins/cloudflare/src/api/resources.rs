//! What is kept of Cloudflare's replies. A field that is not named here, such as a Pages variable, is never read.

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
pub struct Account {
    pub id: String,
}

#[derive(Serialize, Deserialize)]
pub struct Zone {
    pub id: String,
    pub name: String,
    status: Option<String>,
    name_servers: Option<Vec<String>>,
    #[serde(skip_serializing)]
    pub account: Account,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub content: String,
    pub ttl: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxied: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<u16>,
    pub modified_on: String,
}

#[derive(Serialize, Deserialize)]
pub struct Project {
    id: String,
    name: String,
    subdomain: Option<String>,
    domains: Option<Vec<String>>,
    production_branch: Option<String>,
    latest_deployment: Option<Deployment>,
}

#[derive(Serialize, Deserialize)]
pub struct Deployment {
    id: String,
    project_name: Option<String>,
    environment: Option<String>,
    url: Option<String>,
    created_on: Option<String>,
    modified_on: Option<String>,
    latest_stage: Option<Stage>,
}

#[derive(Serialize, Deserialize)]
struct Stage {
    name: Option<String>,
    status: Option<String>,
    started_on: Option<String>,
    ended_on: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PageInfo {
    page: Option<u64>,
    per_page: Option<u64>,
    count: Option<u64>,
    total_count: Option<u64>,
    pub total_pages: Option<u64>,
}

#[derive(Serialize)]
pub struct Page<T> {
    pub result: Vec<T>,
    pub result_info: PageInfo,
}
