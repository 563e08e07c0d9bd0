//! Showing long work in the editor with `$/progress`.

use std::time::Duration;

use lsp_types::request::WorkDoneProgressCreate;
use lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport, notification,
};
use tower_lsp::Client;

use super::outgoing;
use super::session::Session;

/// A client that has not refused the token by then is sent the progress all the same.
const CREATE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Progress {
    client: Client,
    token: ProgressToken,
}

impl Progress {
    /// Nothing if the client shows no progress.
    pub async fn begin(
        session: &Session,
        token: String,
        begin: WorkDoneProgressBegin,
    ) -> Option<Progress> {
        if session.capabilities.window.as_ref()?.work_done_progress != Some(true) {
            return None;
        }
        let progress =
            Progress { client: session.client.clone(), token: ProgressToken::String(token) };
        let create = WorkDoneProgressCreateParams { token: progress.token.clone() };
        let creating = outgoing::request::<WorkDoneProgressCreate>(&session.client, create);
        tokio::time::timeout(CREATE_TIMEOUT, creating).await.unwrap_or(Ok(())).ok()?;
        progress.send(WorkDoneProgress::Begin(begin)).await;
        Some(progress)
    }

    pub async fn report(&self, report: WorkDoneProgressReport) {
        self.send(WorkDoneProgress::Report(report)).await;
    }

    pub async fn end(self) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
    }

    async fn send(&self, step: WorkDoneProgress) {
        let params = ProgressParams {
            token: self.token.clone(),
            value: ProgressParamsValue::WorkDone(step),
        };
        self.client.send_notification::<notification::Progress>(params).await;
    }
}
