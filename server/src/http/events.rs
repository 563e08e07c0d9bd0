//! A task as server-sent events: its status, then its conversation as a snapshot and deltas.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use pinion_agent::Engine;
use pinion_config::secrets;
use pinion_protocol::{EventNotification, Task};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::sync::watch;

use super::failure::Failure;
use super::tasks;

type Sender = mpsc::Sender<Result<Event, axum::Error>>;

pub async fn stream(
    State(engine): State<Arc<Engine>>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, Failure> {
    let updates = tasks::watch(&engine, &id)?;
    let (sender, mut receiver) = mpsc::channel(16);
    tokio::spawn(async move { follow(&engine, updates, &sender).await });
    Ok(Sse::new(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context)))
        .keep_alive(KeepAlive::new()))
}

/// Ends with the task, or when the client has gone.
async fn follow(
    engine: &Engine,
    mut updates: watch::Receiver<Task>,
    sender: &Sender,
) -> Option<()> {
    let mut events: Option<UnboundedReceiver<EventNotification>> = None;
    loop {
        let task = updates.borrow_and_update().clone();
        let running = engine.tasks().conversation(&task.id).filter(|_| events.is_none());
        send(sender, "task", tasks::describe(engine, task).await.ok()?).await?;
        if let Some(conversation) = running {
            let (snapshot, later) = conversation.watch();
            events = Some(later);
            send(sender, "snapshot", snapshot).await?;
        }
        loop {
            tokio::select! {
                biased;
                Some(event) = async { events.as_mut()?.recv().await } => send(sender, "event", event).await?,
                changed = updates.changed() => break changed.ok()?,
                () = sender.closed() => return None,
            }
        }
    }
}

async fn send(sender: &Sender, name: &str, data: impl serde::Serialize) -> Option<()> {
    let mut data = serde_json::to_value(data).ok()?;
    secrets::known().without_patterns().mask_json(&mut data);
    sender.send(Event::default().event(name).json_data(data)).await.ok()
}
