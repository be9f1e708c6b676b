//! Which GitHub: github.com, a ghe.com tenant, or an Enterprise Server.

use pier_service::ServiceError;
use pier_service::team::base_url;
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
        let web_url = base_url("webUrl", given(web_url).as_deref().unwrap_or("https://github.com"))?;
        let web = Url::parse(&web_url).map_err(ServiceError::invalid)?;
        if web.path() != "/" {
            return Err(ServiceError::invalid(
                "webUrl must be GitHub's own address, with no organisation or other path",
            ));
        }
        let host = web.host_str().unwrap_or_default();
        let api_url = match given(api_url) {
            Some(url) => base_url("apiUrl", &url)?,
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
