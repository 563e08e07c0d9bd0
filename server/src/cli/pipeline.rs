//! Tells a shell's pipeline, whose input may be slow to come, from a stdin that was only left open.

/// Whether stdin is the output of another command that the same shell started.
#[cfg(target_os = "linux")]
pub fn feeds_stdin() -> bool {
    use std::fs;

    let Ok(input) = fs::read_link("/proc/self/fd/0") else { return false };
    let Ok(processes) = fs::read_dir("/proc") else { return false };
    let same_parent = format!("PPid:\t{}", std::os::unix::process::parent_id());
    input.to_string_lossy().starts_with("pipe:")
        && processes.flatten().any(|process| {
            fs::read_link(process.path().join("fd/1")).is_ok_and(|output| output == input)
                && fs::read_to_string(process.path().join("status"))
                    .is_ok_and(|status| status.lines().any(|line| line == same_parent))
        })
}

/// Other systems don't tell who writes to a pipe. One that a person has typed has a terminal.
#[cfg(not(target_os = "linux"))]
pub fn feeds_stdin() -> bool {
    std::io::IsTerminal::is_terminal(&std::io::stderr())
}
