use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, GzipDecoder, ZlibDecoder};
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::io::StreamReader;

use super::FetchError;

const LARGEST_PIECE: usize = 64 << 10;

/// A response's body, decompressed as it is read.
pub struct Body {
    bytes: Pin<Box<dyn AsyncRead + Send>>,
    _place: OwnedSemaphorePermit,
}

impl Body {
    pub fn of(response: Response, place: OwnedSemaphorePermit) -> Self {
        let encoding = response.headers().get(CONTENT_ENCODING).filter(|_| response.content_length() != Some(0));
        let encoding = encoding.map(|encoding| encoding.as_bytes().to_ascii_lowercase());
        let chunks = futures_util::stream::try_unfold(response, |mut response| async move {
            let chunk = response.chunk().await.map_err(|error| io::Error::other(error.without_url()))?;
            io::Result::Ok(chunk.map(|chunk| (chunk, response)))
        });
        let raw = StreamReader::new(chunks);
        let bytes: Pin<Box<dyn AsyncRead + Send>> = match encoding.as_deref() {
            Some(b"gzip" | b"x-gzip") => Box::pin(GzipDecoder::new(raw)),
            Some(b"deflate") => Box::pin(ZlibDecoder::new(raw)),
            Some(b"br") => Box::pin(BrotliDecoder::new(raw)),
            _ => Box::pin(raw),
        };
        Self { bytes, _place: place }
    }

    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, FetchError> {
        let mut piece = Vec::with_capacity(LARGEST_PIECE);
        let count = self.bytes.read_buf(&mut piece).await.map_err(|error| FetchError::of(&error))?;
        Ok((count > 0).then_some(piece))
    }
}
