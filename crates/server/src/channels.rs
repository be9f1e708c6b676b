//! What the binary must know of a channel, all in one value.

use futures_util::future::BoxFuture;
use pier_config::{ConfigError, Env};
use pier_service::chats::Channel;
use pier_service::{Service, ServiceError};

use crate::teams::Routes;

pub type OpeningChannel<'a> = BoxFuture<'a, Result<Box<dyn Channel>, ServiceError>>;

pub struct ChannelKind {
    /// Those that it gives its chats. No plugin may take their names, in any thread.
    pub tools: &'static [&'static str],
    /// The one that turns it on in the `default` workspace.
    pub variable: &'static str,
    /// Fails for a variable that `open` would refuse to read.
    pub check_variables: fn(&Env) -> Result<(), ConfigError>,
    /// For its settings in each workspace.
    pub routes: Routes,
    /// Every process calls it before it executes runs. It makes no request.
    pub open: fn(&Service) -> OpeningChannel<'_>,
}
