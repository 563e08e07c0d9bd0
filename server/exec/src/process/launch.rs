//! What passes between the runner and the platform's way of starting a process tree.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use super::{End, Error, Spec, os};
use crate::sandbox::Plan;

pub type Reader = Box<dyn AsyncRead + Send + Sync + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Sync + Unpin>;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Launch {
    /// Empty to try the sandbox and run nothing.
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: OsString,
    pub env: Vec<(OsString, OsString)>,
    pub input: Input,
    pub sandbox: Option<Plan>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Input {
    #[default]
    Nothing,
    Pipe,
    Terminal,
}

pub(super) struct Spawned {
    pub tree: os::Tree,
    pub stdin: Writer,
    pub stdout: Reader,
    pub stderr: Reader,
}

/// The first process has ended, or a limit has ended them all.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Report {
    pub end: End,
    pub has_survivors: bool,
}

impl Launch {
    pub fn new(spec: &Spec, input: Input) -> Result<Self, Error> {
        match std::fs::metadata(&spec.cwd) {
            Ok(folder) if folder.is_dir() => {}
            Ok(_) => return Err(Error::NotAFolder(spec.cwd.clone())),
            Err(_) => return Err(Error::NoFolder(spec.cwd.clone())),
        }
        if spec.program.as_os_str().is_empty() {
            return Err(Error::Start("no program is named".into()));
        }
        let sandbox = spec.sandbox.as_ref().and_then(|policy| Plan::new(policy, &spec.args));
        let mut env = spec.environment();
        env.extend(sandbox.iter().flat_map(Plan::environment));
        let (program, cwd) = (spec.program.clone().into(), spec.cwd.clone().into());
        Ok(Self { program, args: spec.args.clone(), cwd, env, input, sandbox })
    }
}
