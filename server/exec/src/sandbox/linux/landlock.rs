//! Landlock's part: where a command may write, which files it may not open, and whom it may signal.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope,
};

use crate::sandbox::rules::Access;
use crate::sandbox::{Level, Plan};

const PORTS_VERSION: i64 = 4;
const SCOPES_VERSION: i64 = 6;
const SOCKETS_VERSION: i64 = 9;

/// Terminals, sinks, and graphics cards for programs that compute on them.
const WRITABLE_DEVICES: [&str; 15] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/dri",
    "/dev/dxg",
    "/dev/kfd",
    "/dev/nvidia0",
    "/dev/nvidia1",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm",
];

/// Negative where the kernel has no Landlock.
pub(super) fn version() -> i64 {
    // SAFETY: with a null rule set and this flag, the call only reports the version.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0_usize, 1) as i64
    }
}

pub(super) fn guards_ports() -> bool {
    version() >= PORTS_VERSION
}

pub(super) fn guards_sockets() -> bool {
    version() >= SOCKETS_VERSION
}

/// For the reduced level: stops signals to processes outside, and connections to their sockets that
/// have no path.
pub(super) fn isolate_from_other_processes() -> io::Result<()> {
    if version() < SCOPES_VERSION {
        return Ok(());
    }
    let scoped = Ruleset::default().scope(Scope::Signal | Scope::AbstractUnixSocket);
    // A layer that says nothing of moves between folders forbids them all, once a later layer has
    // file rules.
    let mut rules = scoped
        .and_then(|rules| rules.handle_access(AccessFs::Refer)?.create())
        .map_err(io::Error::other)?;
    allow(&mut rules, Path::new("/"), AccessFs::Refer.into())?;
    enforce(rules)
}

pub(super) fn restrict(plan: &Plan) -> io::Result<()> {
    let is_closed = |access| {
        access == Access::Sealed || access == Access::Hidden && plan.level == Level::Reduced
    };
    let closed: Vec<_> =
        plan.rules().filter(|&(_, access)| is_closed(access)).map(|(path, _)| path).collect();
    let read = if closed.is_empty() { BitFlags::EMPTY } else { AccessFs::ReadFile.into() };
    let write = AccessFs::from_write(ABI::V3) | read;
    // Version 1 forbids every move between folders, which breaks builds. At the full level the
    // mounts are enough.
    if plan.level == Level::Full && version() < 2 && closed.is_empty() {
        return Ok(());
    }

    let mut handled = Ruleset::default().handle_access(write | AccessFs::ResolveUnix);
    if plan.level == Level::Full && plan.network {
        // Sockets that have no path come with the machine's network.
        handled = handled.and_then(|rules| rules.scope(Scope::AbstractUnixSocket));
    } else if plan.level == Level::Reduced && !plan.network {
        handled = handled.and_then(|rules| rules.handle_access(AccessNet::ConnectTcp));
    }
    let mut rules = handled.and_then(Ruleset::create).map_err(io::Error::other)?;
    for device in WRITABLE_DEVICES {
        allow(&mut rules, Path::new(device), AccessFs::WriteFile | AccessFs::Truncate)?;
    }
    for (path, access) in plan.rules() {
        match access {
            Access::Own => allow(&mut rules, path, write | AccessFs::ResolveUnix)?,
            Access::Shared => allow(&mut rules, path, write)?,
            Access::Read if closed.iter().any(|folder| path.starts_with(folder)) => {
                allow_reading(&mut rules, path, &closed)?;
            }
            Access::Read | Access::Hidden | Access::Sealed => {}
        }
    }
    if !closed.is_empty() {
        allow_reading(&mut rules, Path::new("/"), &closed)?;
    }
    enforce(rules)
}

/// Landlock cannot deny a file in an allowed folder, so such a folder's other entries are allowed
/// one by one.
fn allow_reading(rules: &mut RulesetCreated, path: &Path, closed: &[&Path]) -> io::Result<()> {
    let within: Vec<_> = closed.iter().copied().filter(|inner| inner.starts_with(path)).collect();
    if within.is_empty() {
        return allow(rules, path, AccessFs::ReadFile.into());
    }
    if within.contains(&path) {
        return Ok(());
    }
    let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.try_for_each(|entry| allow_reading(rules, &entry.path(), &within))
}

/// Passes over a path that is missing, and a link, whose target has its own rule.
fn allow(rules: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> io::Result<()> {
    let Ok(file) =
        File::options().read(true).custom_flags(libc::O_PATH | libc::O_NOFOLLOW).open(path)
    else {
        return Ok(());
    };
    let access = match file.metadata() {
        Ok(found) if found.is_dir() => access,
        Ok(found) if !found.is_symlink() => access & AccessFs::from_file(ABI::V9),
        _ => return Ok(()),
    };
    rules.add_rule(PathBeneath::new(file, access)).map(drop).map_err(io::Error::other)
}

fn enforce(rules: RulesetCreated) -> io::Result<()> {
    match rules.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("the kernel did not apply the rules")),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}
