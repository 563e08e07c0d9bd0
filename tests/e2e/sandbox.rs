//! The sandbox at each level that this machine has, on files and loopback servers that the tests
//! make.

#![cfg(target_os = "linux")]

mod walls;
mod work;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use pinion_exec::sandbox::Level;

use crate::support::*;

pinion_exec::helper_for_tests!();

const NOBODY: u32 = 65534;

/// A level to force, and whether to give up root first.
#[derive(Clone, Copy, Debug)]
struct Setting {
    level: Level,
    as_nobody: bool,
}

/// Each confining level that works here, as this user.
fn levels() -> impl Iterator<Item = Setting> {
    let levels =
        [Level::Full, Level::Reduced].into_iter().filter(|&level| level <= Level::current());
    levels.map(|level| Setting { level, as_nobody: false })
}

/// The same, and again as an ordinary user if this one is root.
fn levels_and_users() -> impl Iterator<Item = Setting> {
    // SAFETY: takes no arguments.
    let is_root = unsafe { libc::geteuid() } == 0;
    levels().chain(
        levels().filter(move |_| is_root).map(|setting| Setting { as_nobody: true, ..setting }),
    )
}

impl Setting {
    /// The tool results of one run that asks for nothing.
    fn run(
        self,
        project: &Project,
        flags: &[&str],
        turns: impl IntoIterator<Item = Turn>,
    ) -> Vec<String> {
        // An ordinary user may have no way to the binary by its path.
        let binary = File::open(env!("CARGO_BIN_EXE_pinion")).unwrap();
        let mut pinion = project.program(format!("/proc/self/fd/{}", binary.as_raw_fd()));
        pinion
            .args(["run", "--json"])
            .args(flags)
            .arg("Go.")
            .env("PINION_SANDBOX_LEVEL", self.level.name());
        if self.as_nobody {
            let owner = format!("{NOBODY}:{NOBODY}");
            assert!(
                Command::new("chown")
                    .args(["-R", &owner])
                    .arg(project.root.parent().unwrap())
                    .status()
                    .unwrap()
                    .success()
            );
            pinion.uid(NOBODY).gid(NOBODY);
        }
        project.model.extend(turns);
        Run::of(pinion.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()).exits(0);
        project.results()
    }

    /// Runs each line from a script, where the permission rules can't see it, and expects it to
    /// succeed or to fail.
    fn check(self, project: &Project, flags: &[&str], cases: &[(&str, bool)]) -> Vec<String> {
        let turns = cases.iter().enumerate().map(|(number, (line, _))| {
            let script = project.beside(&format!("case{number}.sh"));
            std::fs::write(&script, format!("set -e\n{line}\n")).unwrap();
            shell(&format!("bash '{}'", script.display()))
        });
        let results =
            self.run(project, &[&["--approve", "all"], flags].concat(), turns.collect::<Vec<_>>());
        assert_eq!(results.len(), cases.len());
        for ((line, succeeds), result) in cases.iter().zip(&results) {
            let start =
                if *succeeds { "The command exited with code 0" } else { "Error: The command" };
            assert!(result.starts_with(start), "{self:?}: `{line}` gave:\n{result}");
        }
        results
    }
}

fn is_installed(program: &str) -> bool {
    let found =
        Command::new(program).arg("--version").output().is_ok_and(|output| output.status.success());
    if !found {
        skip(&format!("the cases that run {program} in the sandbox; install it"));
    }
    found
}

/// Serves on a loopback port until the tests end. `reply` gets the port and the request's path.
fn serve(reply: impl Fn(u16, &str) -> Vec<u8> + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| answer(client, |path| reply(port, path)))
    });
    port
}

fn answer(mut client: impl Read + Write, reply: impl Fn(&str) -> Vec<u8>) {
    let head: Vec<_> = BufReader::new(&mut client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let body = reply(head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default());
    let head =
        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    // A client may hang up first.
    let _ = client.write_all(&[head.as_bytes(), &body].concat());
}
