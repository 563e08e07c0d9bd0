//! Starting the index, and showing a long build in the editor.

use std::sync::Arc;

use lsp_types::notification::Progress;
use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};
use pinion_agent::Engine;

use super::outgoing;
use super::session::Session;

pub async fn run(session: Arc<Session>, engine: Arc<Engine>) {
    let mut progress = engine.index_progress();
    engine.watch_files();
    if session.capabilities.window.as_ref().and_then(|window| window.work_done_progress) != Some(true) {
        return;
    }
    for build in 0_u64.. {
        if progress.wait_for(Option::is_some).await.is_err() {
            return;
        }
        let token = ProgressToken::String(format!("pinion-index-{build}"));
        let create = WorkDoneProgressCreateParams { token: token.clone() };
        if outgoing::request::<WorkDoneProgressCreate>(&session.client, create).await.is_err() {
            return;
        }
        let send = |step| {
            let value = ProgressParamsValue::WorkDone(step);
            session.client.send_notification::<Progress>(ProgressParams { token: token.clone(), value })
        };
        let begin = WorkDoneProgressBegin { title: "Pinion: indexing".into(), percentage: Some(0), ..<_>::default() };
        send(WorkDoneProgress::Begin(begin)).await;
        loop {
            let Some(percent) = progress.borrow_and_update().map(|progress| progress.percent()) else { break };
            send(WorkDoneProgress::Report(WorkDoneProgressReport { percentage: Some(percent), ..<_>::default() }))
                .await;
            if progress.changed().await.is_err() {
                break;
            }
        }
        send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
    }
}
