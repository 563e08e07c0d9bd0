//! `pinion models`: the models on offer.

use pinion_agent::Result;
use pinion_config::models::summary;
use serde_json::json;

use super::flags::TurnFlags;
use super::{Exit, output};

#[derive(clap::Args)]
pub struct Models {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    /// Trust the workspace's config for this run
    #[arg(long)]
    trust: bool,
}

impl Models {
    pub async fn execute(self) -> Result<Exit> {
        let engine = TurnFlags { trust: self.trust, ..TurnFlags::default() }.open_engine()?;
        let offer = engine.models().list(&engine.config().current()).await;
        let problems =
            offer.problems.iter().chain(offer.default.as_ref().err()).map(ToString::to_string);
        let mut warnings: Vec<_> =
            engine.config().take_warnings().into_iter().chain(problems).collect();
        warnings.dedup();
        let is_default = |id: &String| offer.default.as_ref() == Ok(id);
        if self.json {
            let rows = offer.models.iter().map(|info| {
                json!({
                    "id": info.qualified_id(),
                    "name": info.name,
                    "provider": info.provider,
                    "default": is_default(&info.qualified_id()),
                    "contextWindow": info.context_window,
                    "tools": info.tools,
                    "vision": info.vision,
                    "capabilities": info.capabilities,
                    "prices": info.prices,
                })
            });
            output::json(&rows.collect::<Vec<_>>());
        } else {
            let rows: Vec<_> = offer.models.iter().map(summary).collect();
            let width = rows.iter().map(|row| row.id.chars().count()).max().unwrap_or(0).min(60);
            for row in &rows {
                let mark = if is_default(&row.id) { '*' } else { ' ' };
                output::answer(&format!(
                    "{mark} {:width$}  {:>7} tokens  {}",
                    row.id, row.context_window, row.detail
                ));
            }
        }
        output::warnings(warnings);
        Ok(Exit::Done)
    }
}
