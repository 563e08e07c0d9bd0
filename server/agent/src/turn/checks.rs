//! Which commands check a turn's work.

use std::path::PathBuf;

use pinion_config::project::narrow;

use super::Step;

/// The build, the tests and the acceptance command, in the order in which they run, for the
/// packages that changed.
pub(super) fn checks(step: &Step, changed: &[PathBuf]) -> Vec<String> {
    let project = &step.env.config.project;
    let mut checks: Vec<String> = Vec::new();
    for command in [&project.build_command, &project.test_command, &step.turn.options.verify]
        .into_iter()
        .flatten()
    {
        let is_acceptance = Some(command) == step.turn.options.verify.as_ref();
        let command = if is_acceptance {
            command.clone()
        } else {
            narrow(command, &step.env.roots().primary(), changed)
        };
        if !command.trim().is_empty() && !checks.iter().any(|known| known == command.trim()) {
            checks.push(command.trim().into());
        }
    }
    checks
}
