//! `pinion review`: a code review of a git range, or of uncommitted work.

mod formats;

use pinion_agent::Result;
use pinion_agent::code_review::{CodeReview, OnProse, Repository, severity_named};
use pinion_config::Overrides;
use pinion_protocol::Severity;
use pinion_workspace::paths::Roots;

use self::formats::Format;
use super::{Exit, flags, output};

#[derive(clap::Args)]
pub struct Review {
    /// The range to review, such as origin/main...HEAD [default: uncommitted work]
    #[arg(long, value_name = "RANGE")]
    diff: Option<String>,
    /// How the findings are printed
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Exit with 4 on a finding at or above this: info, warning or error
    #[arg(long, value_name = "SEVERITY", value_parser = severity)]
    fail_on: Option<Severity>,
    /// The model, as `pinion models` lists it
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// The most that the review may cost, in US dollars
    #[arg(long, value_name = "USD", value_parser = flags::dollars)]
    max_cost: Option<f64>,
    /// Trust the config of the range's base for this run
    #[arg(long)]
    trust: bool,
}

fn severity(name: &str) -> Result<Severity, &'static str> {
    severity_named(name)
        .ok_or("give info, warning or error; low, medium, high and critical work too")
}

impl Review {
    pub async fn execute(self) -> Result<Exit> {
        let folder = flags::current_folder()?;
        let repository = Repository::around(&folder)?;
        let roots = Roots::new(vec![repository.workspace_at(&folder)]);
        let overrides = Overrides {
            model: self.model,
            max_cost_usd: self.max_cost,
            trust: self.trust,
            ..Overrides::default()
        };
        let review = CodeReview::open(roots, overrides, self.diff.as_deref())?;
        let on_prose = if self.fail_on.is_some() { OnProse::Fail } else { OnProse::Report };
        let report = output::interrupts()?.race(review.run(on_prose, &output::progress)).await;
        review.shutdown().await;
        let Some(report) = report.transpose()? else { return Ok(Exit::Interrupted) };
        self.format.print(&report, &repository);
        let fails = self
            .fail_on
            .is_some_and(|least| report.findings.iter().any(|finding| finding.severity >= least));
        Ok(if fails { Exit::Findings } else { Exit::Done })
    }
}
