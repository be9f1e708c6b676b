//! The channels through which people chat with a workspace.

use pier_server::ChannelKind;
use pier_service::chats::Channel;
use pier_service::{Service, ServiceError};

#[rustfmt::skip]
pub const ALL: &[ChannelKind] = &[
    pier_telegram::KIND,
];

pub fn tools() -> Vec<String> {
    ALL.iter().flat_map(|channel| channel.tools).map(ToString::to_string).collect()
}

pub async fn open(service: &Service) -> Result<Vec<Box<dyn Channel>>, ServiceError> {
    let mut opened = Vec::new();
    for channel in ALL {
        opened.push((channel.open)(service).await?);
    }
    Ok(opened)
}
