//! Findings on hooks, MCP servers, custom tools, skills, commands and what was picked up from other
//! tools.

use pinion_agent::{Engine, PluginReport};

use super::{Finding, Health};

pub async fn all(engine: &Engine) -> Vec<Finding> {
    let finding = |report: PluginReport| {
        if report.works { Health::Ok } else { Health::Problem }.of(report.subject, report.text)
    };
    engine.report_plugins().await.into_iter().map(finding).collect()
}
