//! Task files, which are read as forgivingly as the config.

use std::path::Path;

use pinion_protocol::TaskSpec;
use serde::{Deserialize, Serialize};

use super::graph::{self, Fault};
use crate::error::{Error, Result};
use pinion_config::Source;

#[derive(Serialize, Deserialize)]
struct TaskFile {
    tasks: Vec<TaskSpec>,
}

/// The file's tasks, checked as a graph, and a warning for each unknown key.
pub fn read_file(path: &Path) -> Result<(Vec<TaskSpec>, Vec<String>)> {
    if !path.exists() {
        return Err(Error::Usage(format!(
            "{}: there is no such file. Name a task file.",
            path.display()
        )));
    }
    let source = Source::read(path).map_err(Error::usage)?;
    let (TaskFile { tasks }, warnings) = source.read_as::<TaskFile>().map_err(Error::usage)?;
    if tasks.is_empty() {
        return Err(Error::usage(
            source.at(&["tasks".into()], "the list is empty; add a task".into()),
        ));
    }
    graph::check(&tasks, |_| false).map_err(|Fault { task, key, message }| {
        Error::usage(source.at(&["tasks".into(), task.to_string(), key.into()], message))
    })?;
    Ok((tasks, warnings))
}
