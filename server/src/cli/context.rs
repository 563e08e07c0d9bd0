//! `pinion context`: the files that the model would be shown for a task, and why.

use indicatif::{ProgressBar, ProgressStyle};
use pinion_agent::{ContextReport, Result};

use super::flags::TurnFlags;
use super::{Exit, output};

#[derive(clap::Args)]
pub struct Context {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The task, as you would put it to the agent
    #[arg(required = true, value_name = "QUERY", allow_hyphen_values = true)]
    query: String,
    /// More of its words, so that it needs no quotes
    #[arg(hide = true)]
    rest: Vec<String>,
}

impl Context {
    pub async fn execute(self) -> Result<Exit> {
        let engine = TurnFlags::default().open_engine()?;
        output::warnings(engine.config().take_warnings());
        let bar = ProgressBar::new(100);
        if let Ok(style) = ProgressStyle::with_template("Indexing {bar:30} {pos}%") {
            bar.set_style(style);
        }
        let mut progress = engine.index_progress();
        let drawn = bar.clone();
        tokio::spawn(async move {
            while progress.changed().await.is_ok() {
                progress.borrow().inspect(|progress| drawn.set_position(progress.percent().into()));
            }
        });
        let task = [vec![self.query], self.rest].concat().join(" ");
        let report = tokio::task::block_in_place(|| engine.context(&task));
        bar.finish_and_clear();
        if self.json {
            output::json(&report)
        } else {
            output::answer(&describe(&report))
        }
        Ok(Exit::Done)
    }
}

fn describe(report: &ContextReport) -> String {
    if report.files.is_empty() {
        return format!(
            "None of the {} indexed files matches. Try words that the code uses.",
            report.indexed_files
        );
    }
    let files = report.files.iter().map(|file| {
        let lines = file.lines.map(|[first, last]| format!(":{first}-{last}")).unwrap_or_default();
        format!("{:>6.2}  {}{lines}\n        {}\n", file.score, file.path, file.reasons.join("; "))
    });
    let map = if report.map.is_empty() {
        String::new()
    } else {
        format!("\nThe model's map:\n\n{}", report.map)
    };
    format!(
        "The best of {} indexed files:\n\n{}{map}",
        report.indexed_files,
        files.collect::<String>()
    )
}
