//! Tells a workspace's admins of each plugin problem, once for each start.

use std::sync::Arc;

use pier_botapi::Place;
use pier_service::chats::{Note, problem_lines};
use pier_service::token;
use pier_service::{PluginHealth, ServiceError};

use crate::line::Line;
use crate::places::thread_of;

pub async fn tell(line: Arc<Line>) {
    let mut health = line.service.plugins.health(&line.workspace);
    if let Ok(access) = line.access().await {
        // A failure here fails the first run too, which tells the chat.
        line.service.plugins.catalog(&line.service, &access.workspace).await.ok();
    }
    loop {
        let plugins = health.borrow_and_update().clone();
        if post(&line, &plugins).await.is_err() {
            line.recover().await;
        } else if health.changed().await.is_err() {
            return;
        }
    }
}

async fn post(line: &Line, plugins: &[PluginHealth]) -> Result<(), ServiceError> {
    let access = line.access().await?;
    for problem in plugins.iter().flat_map(|plugin| problem_lines(plugin, access.workspace.is_default())) {
        for (user, _) in access.users().filter(|(_, actor)| actor.is_admin()) {
            let id = format!("problem:{}:{user}:{}", line.start_id, token::hash(&problem));
            let thread = thread_of(Place { chat: user.cast_signed(), topic: None });
            let letter = Note::Text(format!("Plugin problem. {problem}")).letter(id, &thread, None);
            line.service.config.store.post(&line.workspace, letter).await?;
        }
    }
    Ok(())
}
