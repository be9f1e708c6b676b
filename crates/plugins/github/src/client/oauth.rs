use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::Value;

use super::{Github, GithubError, json, send};
use crate::{Account, Connection};

impl Github {
    /// Who signed in and was given this code. Their token serves for this one question, and is not kept.
    pub(crate) async fn signed_in(
        &self,
        connection: &Connection,
        code: &str,
        verifier: &str,
    ) -> Result<Account, GithubError> {
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("client_id", &connection.key.client_id)
            .append_pair("client_secret", connection.client_secret.as_deref().unwrap_or_default())
            .append_pair("code", code)
            .append_pair("code_verifier", verifier)
            .finish();
        let url = self.api(&connection.web_url, None).url("/login/oauth/access_token", &[])?;
        let request = self.request(Method::POST, url).await?.header(ACCEPT, "application/json");
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
        // A refusal has status 200 too.
        let reply: Value = json(send(request).await?).await?;
        let Some(token) = reply["access_token"].as_str() else {
            let cause = format!("GitHub refused the sign-in: {:.60}", reply["error"].as_str().unwrap_or("no token"));
            return Err(GithubError::new("github_sign_in_refused", cause));
        };
        self.api(&connection.api_url, Some(token.to_owned())).get("/user", &[]).await
    }
}
