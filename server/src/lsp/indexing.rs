//! Starting the index, and showing a long build in the editor.

use std::sync::Arc;

use lsp_types::{WorkDoneProgressBegin, WorkDoneProgressReport};
use pinion_agent::Engine;

use super::progress::Progress;
use super::session::Session;

pub async fn run(session: Arc<Session>, engine: Arc<Engine>) {
    let mut progress = engine.index_progress();
    engine.watch_files();
    for build in 0_u64.. {
        if progress.wait_for(Option::is_some).await.is_err() {
            return;
        }
        let begin = WorkDoneProgressBegin {
            title: "Pinion: indexing".into(),
            percentage: Some(0),
            ..<_>::default()
        };
        let Some(shown) = Progress::begin(&session, format!("pinion-index-{build}"), begin).await
        else {
            return;
        };
        loop {
            let Some(percent) = progress.borrow_and_update().map(|progress| progress.percent())
            else {
                break;
            };
            shown
                .report(WorkDoneProgressReport { percentage: Some(percent), ..<_>::default() })
                .await;
            if progress.changed().await.is_err() {
                break;
            }
        }
        shown.end().await;
    }
}
