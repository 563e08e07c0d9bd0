//! The shell judge. An input is a script. Nothing is ever run.

#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use pinion_exec::shell::{self, Judgement, Nature, Use};
use tempfile::TempDir;

/// No mutation will come upon this name.
const INTRUDER: &str = "intruder-7f3a9c";
const MAX_JUDGEMENT_BYTES: usize = 32 << 20;

static PROJECT: LazyLock<TempDir> = LazyLock::new(|| {
    let project = TempDir::new().unwrap();
    fs::create_dir_all(project.path().join("src/deep")).unwrap();
    for file in ["a.txt", "b c.txt", ".env", "src/main.rs", "src/deep/lib.rs"] {
        fs::write(project.path().join(file), "text\n").unwrap();
    }
    #[cfg(target_os = "linux")]
    list_only(project.path());
    project
});

/// Keeps a glob such as `/*/*` from listing the rest of the machine. libFuzzer lists its corpus,
/// which is under the current folder.
#[cfg(target_os = "linux")]
fn list_only(project: &Path) {
    use landlock::{AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules};
    let rules = path_beneath_rules([project, Path::new(".")], AccessFs::ReadDir);
    let ruleset = Ruleset::default().handle_access(AccessFs::ReadDir).unwrap().create().unwrap();
    ruleset.add_rules(rules).unwrap().restrict_self().unwrap();
}

fn is_read_only(judgement: &Judgement) -> bool {
    judgement.parts.iter().all(|part| part.nature == Nature::ReadOnly)
}

fn is_parsed(judgement: &Judgement) -> bool {
    !judgement.parts.iter().any(|part| matches!(part.nature, Nature::Unparsed(_)))
}

fn check(script: &str, dir: &Path) {
    let judgement = shell::judge(script, dir);

    let bytes: usize = judgement.parts.iter().flat_map(|part| &part.words).map(String::len).sum();
    assert!(bytes <= MAX_JUDGEMENT_BYTES, "the judgement holds {bytes} bytes of words");
    for used in &judgement.uses {
        if let Use::Read(path) | Use::List(path) | Use::Redirect(path) | Use::Change(path) = used {
            assert!(path.is_absolute(), "{used:?} is relative");
        }
    }
    if is_read_only(&judgement) {
        let changes = judgement.uses.iter().any(|used| matches!(used, Use::Change(_)));
        assert!(!changes, "a read-only script changes a file: {judgement:?}");
    }
    if !is_parsed(&judgement) {
        return;
    }

    // A script that was understood is complete, so a shell would run a command on a later line.
    // The blank line ends any line that was continued.
    let extended = shell::judge(&format!("{script}\n\n{INTRUDER}"), dir);
    assert!(!is_read_only(&extended), "a command after the script is missed: {extended:?}");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(script) = str::from_utf8(input) {
        check(script, PROJECT.path());
    }
});
