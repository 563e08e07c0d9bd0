//! The sandbox on macOS: a Seatbelt profile, applied by the system's `sandbox-exec`.

use std::ffi::{OsStr, OsString};
use std::fmt::Write;
#[cfg(target_os = "macos")]
use std::os::unix::net::UnixStream;

use super::Plan;
use super::rules::Access;

/// In a profile the last matching rule counts.
const BASE: &str = r#"(version 1)
(allow default)
(deny file-write* network* appleevent-send lsopen job-creation)
(allow file-write* (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* (regex #"^/dev/ttys[0-9]+$"))
(allow network-bind network-inbound (local unix-socket))
"#;
const OFFLINE: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny mach-lookup (global-name "com.apple.SecurityServer"))
"#;
const ONLINE: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder") (control-name "com.apple.netsrc"))
"#;

/// Paths go in as parameters, so no name can change the profile's meaning.
fn arguments(plan: &Plan) -> Vec<OsString> {
    let mut profile = [BASE, if plan.network { ONLINE } else { OFFLINE }].concat();
    let mut arguments = Vec::new();
    let mut add = |path: &OsStr, rule: &str| {
        let name = format!("P{}", arguments.len());
        let _ = writeln!(profile, "{}", rule.replace("PATH", &format!("(param \"{name}\")")));
        arguments.push([OsStr::new("-D"), name.as_ref(), "=".as_ref(), path].into_iter().collect());
    };
    for (path, access) in plan.rules() {
        let rule = match access {
            Access::Own => "(allow file-read-data file-write* network-outbound (subpath PATH))",
            Access::Shared => "(allow file-read-data file-write* (subpath PATH))",
            Access::Read => {
                "(allow file-read-data (subpath PATH)) (deny file-write* (subpath PATH))"
            }
            Access::Hidden | Access::Sealed => "(deny file-read-data file-write* (subpath PATH))",
        };
        add(path.as_os_str(), rule);
    }
    for path in &plan.missing_protected {
        add(path, "(deny file-write* (subpath PATH))");
    }
    for path in &plan.pinned {
        add(path, "(deny file-write-unlink (literal PATH))");
    }
    arguments.extend(["-p".into(), profile.into(), "--".into()]);
    arguments
}

/// Sandboxed commands share nothing here.
#[cfg(target_os = "macos")]
pub(crate) struct SharedSandbox;

#[cfg(target_os = "macos")]
impl SharedSandbox {
    pub fn enter(_: super::Level) -> std::io::Result<Self> {
        Ok(Self)
    }

    /// The command that runs `program` under `plan`. With no program, only checks that one could.
    pub fn confine(
        &self,
        plan: &Plan,
        program: &OsStr,
        _: &UnixStream,
        _: std::os::fd::BorrowedFd,
    ) -> std::io::Result<std::process::Command> {
        if plan.level == super::Level::None {
            return Ok(std::process::Command::new(program));
        }
        let mut command = std::process::Command::new("/usr/bin/sandbox-exec");
        command.args(arguments(plan));
        if !program.is_empty() {
            command.arg(program);
        } else if !command.arg("/usr/bin/true").status()?.success() {
            return Err(std::io::Error::other(
                "sandbox-exec failed; Pinion may already be in a sandbox",
            ));
        }
        Ok(command)
    }

    /// A command needs nothing from its supervisor here.
    pub fn serve_calls(&self, _: Option<&Plan>, _: &UnixStream) -> std::io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::places::Places;
    use crate::sandbox::{Level, Policy};

    #[test]
    fn inner_rules_follow_outer_ones_and_names_stay_out_of_the_profile() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("a\")(allow default");
        std::fs::create_dir_all(root.join(".pinion")).unwrap();
        let policy = Policy {
            roots: vec![root.clone()],
            protected: vec![root.join(".pinion")],
            ..Policy::default()
        };
        let plan =
            Plan::at(Level::Full, &policy, &[], &Places { home: None, temporary: Vec::new() });
        assert_eq!(
            (plan.access(&root), plan.access(&root.join(".pinion/x"))),
            (Access::Own, Access::Read)
        );

        let arguments: Vec<_> =
            arguments(&plan).into_iter().map(|arg| arg.into_string().unwrap()).collect();
        let profile = &arguments[arguments.len() - 2];
        let number =
            arguments.iter().position(|arg| arg.ends_with(root.to_str().unwrap())).unwrap();
        let granted =
            profile.find(&format!("file-write* network-outbound (subpath (param \"P{number}\"))"));
        let denied =
            profile.find(&format!("(deny file-write* (subpath (param \"P{}\")))", number + 1));
        assert!(granted.unwrap() < denied.unwrap());
        assert!(!profile.contains("a\")") && !profile.contains("*:*"));
    }
}
