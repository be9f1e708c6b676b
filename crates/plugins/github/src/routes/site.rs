//! Which GitHub: github.com, a ghe.com tenant, or an Enterprise Server.

use pier_model::is_loopback;
use pier_service::ServiceError;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::connection::App;

#[derive(Serialize, Deserialize)]
pub(super) struct Site {
    pub web_url: String,
    pub api_url: String,
}

/// What GitHub says of an App.
#[derive(Deserialize)]
pub(super) struct Described {
    slug: String,
    html_url: String,
}

impl Site {
    /// Where the API is follows from where the pages are, unless it is given.
    pub fn new(web_url: Option<String>, api_url: Option<String>) -> Result<Self, ServiceError> {
        let web = base_url("webUrl", given(web_url).as_deref().unwrap_or("https://github.com"))?;
        if web.path() != "/" {
            return Err(ServiceError::invalid(
                "webUrl must be GitHub's own address, with no organisation or other path",
            ));
        }
        let (host, web_url) = (web.host_str().unwrap_or_default(), web.as_str().trim_end_matches('/').to_owned());
        let api_url = match given(api_url) {
            Some(url) => base_url("apiUrl", &url)?.as_str().trim_end_matches('/').to_owned(),
            None if host == "github.com" || host.ends_with(".ghe.com") => format!("https://api.{host}"),
            None => format!("{web_url}/api/v3"),
        };
        Ok(Self { web_url, api_url })
    }

    pub fn app(self, client_id: String, Described { slug, html_url }: Described) -> App {
        let Self { web_url, api_url } = self;
        // The panel links to it.
        let page =
            if html_url.starts_with(&format!("{web_url}/")) { html_url } else { format!("{web_url}/apps/{slug}") };
        App { web_url, api_url, client_id, slug, install_url: format!("{page}/installations/new") }
    }
}

/// A field that was left blank was not given.
pub(super) fn given(text: Option<String>) -> Option<String> {
    Some(text?.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A setting that says where a GitHub is. The error names it as `field`.
pub fn base_url(field: &str, text: &str) -> Result<Url, ServiceError> {
    let is_safe = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    let is_plain = |url: &Url| {
        url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none()
    };
    Url::parse(text).ok().filter(|url| is_safe(url) && is_plain(url)).ok_or_else(|| {
        ServiceError::invalid(format!("{field} must be an https:// URL with no user or query (or http:// on loopback)"))
    })
}
