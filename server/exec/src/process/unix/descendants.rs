//! Finds, measures and ends the processes below this one.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::process::Limit;
use crate::sandbox::Limits;

/// The time between SIGTERM and SIGKILL, in which git and its like remove their lock files.
pub(super) const GRACE: Duration = Duration::from_millis(300);
/// A process that is stuck in the kernel, or belongs to another user, is given up on after this
/// long.
const PATIENCE: Duration = Duration::from_secs(3);

/// Where they are not, a process whose parent has ended is known only by its session or from an
/// earlier look.
pub(super) const ORPHANS_ARE_ADOPTED: bool = cfg!(target_os = "linux");

pub(super) struct Process {
    pid: i32,
    parent: i32,
    session: i32,
    /// Tells a process from a later one with the same id.
    born: u64,
    resident_bytes: u64,
}

#[derive(Default)]
pub(super) struct Descendants {
    session: Option<i32>,
    seen: HashSet<(i32, u64)>,
}

impl Descendants {
    pub fn of_session(leader: i32) -> Self {
        Self { session: (!ORPHANS_ARE_ADOPTED).then_some(leader), seen: HashSet::new() }
    }

    /// Parents come before their children.
    pub fn list(&mut self) -> Vec<Process> {
        let mut found = Vec::new();
        let mut by_parent = HashMap::<i32, Vec<Process>>::new();
        let own_id = std::process::id() as i32;
        for process in table::processes() {
            let is_known = Some(process.session) == self.session
                || self.seen.contains(&(process.pid, process.born));
            let parent = if is_known && !ORPHANS_ARE_ADOPTED { own_id } else { process.parent };
            by_parent.entry(parent).or_default().push(process);
        }
        let (mut parent, mut visited) = (Some(own_id), 0);
        while let Some(pid) = parent {
            found.extend(by_parent.remove(&pid).unwrap_or_default());
            parent = found.get(visited).map(|process: &Process| process.pid);
            visited += 1;
        }
        self.seen = found.iter().map(|process| (process.pid, process.born)).collect();
        found
    }

    pub fn exceeded(&mut self, limits: Limits) -> Option<Limit> {
        let processes = self.list();
        if let Some(most) = limits.processes.filter(|&most| processes.len() as u64 > most) {
            return Some(Limit::Processes(most));
        }
        let most = limits.memory_mb?;
        let is_over = |size: fn(&Process) -> u64| {
            processes.iter().map(size).sum::<u64>() > most.saturating_mul(1 << 20)
        };
        // The quick sum counts shared pages once for each process, so the slow one has the last
        // word.
        (is_over(|process| process.resident_bytes) && is_over(table::own_share))
            .then_some(Limit::MemoryMb(most))
    }

    /// Asks each process to end, and after `grace` kills what is left.
    pub fn end(&mut self, grace: Duration, mut reap: impl FnMut()) {
        let started = Instant::now();
        let mut is_first_round = true;
        loop {
            let processes = self.list();
            reap();
            if processes.is_empty() || started.elapsed() > grace + PATIENCE {
                return;
            }
            let signals: &[i32] = match () {
                () if started.elapsed() >= grace => &[libc::SIGKILL],
                () if is_first_round => &[libc::SIGTERM, libc::SIGCONT],
                () => &[],
            };
            for (process, &signal) in
                processes.iter().flat_map(|process| std::iter::repeat(process).zip(signals))
            {
                // Killing the group that a process leads also catches what it forked since the list
                // was made.
                let is_leader = signal == libc::SIGKILL && process.session == process.pid;
                // SAFETY: sends a signal to one of our own descendants.
                unsafe { libc::kill(if is_leader { -process.pid } else { process.pid }, signal) };
            }
            is_first_round = false;
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

pub(super) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = crate::sys::prctl(libc::PR_SET_CHILD_SUBREAPER, 1);
}

pub(super) fn die_with_parent() {
    #[cfg(target_os = "linux")]
    let _ = crate::sys::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as _);
}

#[cfg(target_os = "linux")]
mod table {
    use std::fs;

    use super::Process;

    pub fn processes() -> impl Iterator<Item = Process> {
        // SAFETY: only reads a constant of the system.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(move |entry| read(entry.file_name().to_str()?.parse().ok()?, page_bytes))
    }

    fn read(pid: i32, page_bytes: u64) -> Option<Process> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes first, and may hold anything.
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let fields: Vec<&str> = after_name.split_ascii_whitespace().collect();
        let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
        let is_dead = matches!(*fields.first()?, "Z" | "X") && number(17)? <= 1;
        let (parent, session) = (number(1)? as i32, number(3)? as i32);
        (!is_dead).then_some(Process {
            pid,
            parent,
            session,
            born: number(19)?,
            resident_bytes: number(21)? * page_bytes,
        })
    }

    pub fn own_share(process: &Process) -> u64 {
        let Ok(summary) = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.pid)) else {
            return process.resident_bytes;
        };
        let line = summary.lines().find_map(|line| line.strip_prefix("Pss:"));
        line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok()).unwrap_or(0)
            * 1024
    }
}

#[cfg(target_os = "macos")]
mod table {
    use super::Process;

    pub fn processes() -> impl Iterator<Item = Process> {
        let mut pids = vec![0_i32; 32 * 1024];
        // SAFETY: the buffer has the size that the call is told of.
        let count = unsafe {
            libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32)
        };
        pids.truncate(count.max(0) as usize);
        pids.into_iter().filter_map(read)
    }

    fn read(pid: i32) -> Option<Process> {
        let size = size_of::<libc::proc_taskallinfo>() as i32;
        // SAFETY: the structure is plain numbers, and has the size that the call is told of.
        let (info, length, session) = unsafe {
            let mut info: libc::proc_taskallinfo = std::mem::zeroed();
            let length =
                libc::proc_pidinfo(pid, libc::PROC_PIDTASKALLINFO, 0, (&raw mut info).cast(), size);
            (info, length, libc::getsid(pid))
        };
        (length == size).then_some(Process {
            pid,
            parent: info.pbsd.pbi_ppid as i32,
            session,
            born: info.pbsd.pbi_start_tvsec,
            resident_bytes: info.ptinfo.pti_resident_size,
        })
    }

    pub fn own_share(process: &Process) -> u64 {
        process.resident_bytes
    }
}
