use std::path::Path;
use std::time::Duration;

use reqwest::header::LOCATION;
use reqwest::{Method, Response};
use tokio::io::AsyncWriteExt;

use super::{Access, GithubError, segment, send, successful, too_large, unreadable};

const TIMEOUT: Duration = Duration::from_secs(600);

impl Access {
    /// Writes a commit's `.tar.gz`, whose entries are all in one folder. After an error, part of the file may remain.
    pub async fn download_tarball(&self, commit: &str, to: &Path, most_bytes: u64) -> Result<(), GithubError> {
        let mut response = self.tarball(commit).await?;
        if response.content_length().is_some_and(|length| length > most_bytes) {
            return Err(too_large(most_bytes));
        }
        let unwritable = |error| GithubError::new("github_download_failed", format!("cannot store it: {error}"));
        let (mut file, mut size) = (tokio::fs::File::create(to).await.map_err(unwritable)?, 0);
        while let Some(chunk) = response.chunk().await.map_err(GithubError::of_transport)? {
            size += chunk.len() as u64;
            if size > most_bytes {
                return Err(too_large(most_bytes));
            }
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        file.flush().await.map_err(unwritable)
    }

    /// The API names another host, in a URL that carries its own authority. That host is not shown the token.
    async fn tarball(&self, commit: &str) -> Result<Response, GithubError> {
        let url = self.api.url(&self.path(&format!("/tarball/{}", segment(commit))), &[])?;
        let request = self.api.request(Method::GET, url.clone()).await?.timeout(TIMEOUT);
        let response = request.send().await.map_err(GithubError::of_transport)?;
        if response.status() != 302 {
            return successful(response).await;
        }
        let location = response.headers().get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
        let location = location.filter(|it| it.scheme() == url.scheme());
        let location = location.ok_or_else(|| unreadable("it does not say where the archive is"))?;
        send(self.api.github.request(Method::GET, location).await?.timeout(TIMEOUT)).await
    }
}
