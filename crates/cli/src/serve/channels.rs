//! The channels through which people chat with a workspace.

use pier_service::chats::Channel;
use pier_service::{Service, ServiceError};

pub async fn open(service: &Service) -> Result<Vec<Box<dyn Channel>>, ServiceError> {
    Ok(vec![Box::new(pier_telegram::Telegram::open(service).await?)])
}
