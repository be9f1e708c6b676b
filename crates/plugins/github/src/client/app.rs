//! What an App asks in its own name, which it proves with a JSON Web Token that its private key signs.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use reqwest::Method;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Api, Github, GithubError, Operation};
use crate::Repository;

const MOST_LISTED: usize = 5000;

#[derive(Clone)]
pub(crate) struct AppKey {
    pub client_id: String,
    pub pem: String,
}

pub(crate) struct AppApi(Api);

impl AppKey {
    fn token(&self) -> Result<String, GithubError> {
        let unusable = || GithubError::new("github_app_rejected", "the private key is not an RSA key in PEM form");
        let key = match PrivateKeyDer::from_pem_slice(self.pem.as_bytes()) {
            Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()).ok(),
            Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok(),
            _ => None,
        };
        let key = key.ok_or_else(unusable)?;

        // GitHub allows ten minutes. The minute on each side is for clocks that differ.
        let now = Timestamp::now().as_second();
        let claims = json!({ "iss": self.client_id, "iat": now - 60, "exp": now + 540 });
        let encode = |part: Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let message = format!("{}.{}", encode(json!({ "alg": "RS256", "typ": "JWT" })), encode(claims));
        let mut signature = vec![0; key.public().modulus_len()];
        key.sign(&RSA_PKCS1_SHA256, &SystemRandom::new(), message.as_bytes(), &mut signature)
            .map_err(|_| unusable())?;
        Ok(format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}

impl Github {
    pub(crate) fn as_app(&self, api_url: &str, key: &AppKey) -> Result<AppApi, GithubError> {
        Ok(AppApi(self.api(api_url, Some(key.token()?))))
    }
}

impl AppApi {
    pub async fn itself<T: DeserializeOwned>(&self) -> Result<T, GithubError> {
        self.0.get("/app", &[]).await.map_err(|error| match error.status {
            Some(401 | 404) => GithubError { code: "github_app_rejected", ..error },
            _ => error,
        })
    }

    pub async fn installations<T: DeserializeOwned>(&self) -> Result<Vec<T>, GithubError> {
        self.0.list("/app/installations", &[], None, MOST_LISTED).await.map_err(explained)
    }

    pub async fn installation<T: DeserializeOwned>(&self, id: u64) -> Result<T, GithubError> {
        self.0.get(&format!("/app/installations/{id}"), &[]).await.map_err(explained)
    }

    /// All that the installation includes, or just those named, which it must include.
    pub async fn repositories(&self, installation: u64, only: &[u64]) -> Result<Vec<Repository>, GithubError> {
        let (api, _) = self.mint(installation, only, Operation::Metadata).await?;
        api.list("/installation/repositories", &[], Some("repositories"), MOST_LISTED).await
    }

    /// An installation's token, and the repositories that it is confined to. With none named, it reaches them all.
    pub async fn mint(
        &self,
        installation: u64,
        repositories: &[u64],
        operation: Operation,
    ) -> Result<(Api, Vec<Repository>), GithubError> {
        #[derive(Deserialize)]
        struct Minted {
            token: String,
            #[serde(default)]
            repositories: Vec<Repository>,
        }
        let mut body = json!({ "permissions": operation.permissions() });
        if !repositories.is_empty() {
            body["repository_ids"] = repositories.into();
        }
        let path = format!("/app/installations/{installation}/access_tokens");
        let minted: Minted = self.0.send(Method::POST, &path, Some(&body)).await.map_err(explained)?;
        Ok((Api { token: Some(minted.token), ..self.0.clone() }, minted.repositories))
    }
}

/// Says what a refusal means when the token was the App's own.
fn explained(error: GithubError) -> GithubError {
    let code = match (error.code, error.status) {
        ("github_access_denied", Some(401)) => "github_app_rejected",
        ("github_access_denied" | "github_not_found", _) => "github_installation_unavailable",
        (_, Some(422)) if error.message.contains("permissions") => "github_app_permissions_missing",
        (_, Some(422)) => "github_access_denied",
        (code, _) => code,
    };
    GithubError { code, ..error }
}
