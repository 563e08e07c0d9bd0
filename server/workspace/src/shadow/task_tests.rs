#![cfg(unix)]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Harvest, TaskShadow, TaskShadows};
use crate::entry::{Entry, FileChange};
use crate::paths::{Roots, real_path};
use crate::view::View;

struct User {
    _dir: tempfile::TempDir,
    base: PathBuf,
    shadows: TaskShadows,
}

fn shell(cwd: &Path, script: &str) -> String {
    let git = "git() { command git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false \"$@\"; }";
    let output = std::process::Command::new("sh")
        .args(["-ec", &format!("{git}\n{script}")])
        .current_dir(cwd)
        .output();
    let output = output.unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn file(text: &str) -> Entry {
    Entry::Absent.with_bytes(text.as_bytes())
}

impl User {
    fn new(setup: &str) -> User {
        let dir = tempfile::tempdir().unwrap();
        let base = real_path(dir.path());
        shell(&base, &format!("umask 022; mkdir project; cd project; {setup}"));
        User { shadows: TaskShadows::open(&base.join("copies"), &[]).unwrap(), base, _dir: dir }
    }

    fn view(&self, roots: &[&str]) -> View {
        View::of_disk(Roots::new(roots.iter().map(|root| self.base.join(root)).collect()))
    }

    fn shadow(&self, view: &View) -> TaskShadow {
        self.shadows.create(view, &[]).unwrap()
    }

    fn fingerprint(&self) -> String {
        shell(
            &self.base,
            "find project -type f -size -9999 -exec cksum {} + | sort; find project | sort",
        )
    }
}

#[test]
fn a_task_starts_from_what_the_user_sees_and_leaves_nothing_behind() {
    let user = User::new(
        "git init -q .; printf '*.log\\ndata\\n' > .gitignore; mkdir data; echo 1 | tee data/f data/g data/h; echo 1 > a; echo 1 > b; echo 1 > c; git add .; git commit -qm first
         echo uncommitted > a; echo untracked > d",
    );
    let (view, before) = (user.view(&["project"]), user.fingerprint());
    view.documents().open(&user.base.join("project/b"), "unsaved\n", 1);
    let mut copy = user.shadow(&view);
    let root = copy.roots().remove(0);
    let seen = shell(&root, "cat a b d; git log --format=%s; git status --short");
    assert_eq!(seen, "uncommitted\nunsaved\nuntracked\nfirst\n M a\n M b\n?? d\n");

    shell(
        &root,
        "umask 022; echo task >> b; rm c; echo 1 > e; echo 1 > build.log; echo 2 > data/f; rm data/g; echo 3 > data/i; mkdir node_modules; (cd node_modules; seq 1001 | xargs touch); git commit -qam task",
    );
    let harvest = copy.harvest(&BTreeSet::new()).unwrap();
    let change = |name: &str, before, after| FileChange {
        path: user.base.join("project").join(name),
        before,
        after,
    };
    let expected = [
        change("b", file("unsaved\n"), file("unsaved\ntask\n")),
        change("c", file("1\n"), Entry::Absent),
        change("data/f", file("1\n"), file("2\n")),
        change("data/g", file("1\n"), Entry::Absent),
        change("data/i", Entry::Absent, file("3\n")),
        change("e", Entry::Absent, file("1\n")),
    ];
    assert_eq!(harvest.changes, expected);
    assert!(harvest.note.as_ref().unwrap().ends_with(": node_modules"), "{:?}", harvest.note);
    drop(copy);
    assert!(!root.exists());
    assert_eq!(user.fingerprint(), before);
}

#[test]
fn a_monorepos_packages_resolve_to_the_copy() {
    for (filler, linked) in [
        ("true", false),
        ("dd if=/dev/zero of=node_modules/left-pad/big bs=1 count=1 seek=600000000", true),
    ] {
        let user = User::new(&format!(
            "git init -q .; echo node_modules/ > .gitignore
             mkdir -p packages/app packages/lib node_modules/@our node_modules/left-pad node_modules/.bin
             echo user > packages/lib/index.js; echo installed > node_modules/left-pad/index.js
             ln -s ../../packages/lib node_modules/@our/lib; ln -s \"$PWD/packages/lib\" node_modules/absolute
             ln -s ../left-pad/index.js node_modules/.bin/pad; {filler}"
        ));
        let before = user.fingerprint();
        let copy = user.shadow(&user.view(&["project/packages/app"]));
        let script = "echo copy > ../lib/index.js; cd ../../node_modules; mkdir .cache new-package
                      cat @our/lib/index.js absolute/index.js left-pad/index.js .bin/pad";
        assert_eq!(shell(&copy.roots()[0], script), "copy\ncopy\ninstalled\ninstalled\n");
        let package = copy.place(&user.base.join("project/node_modules/left-pad"));
        assert_eq!((user.fingerprint(), package.is_symlink()), (before, linked));
    }
}

#[test]
fn roots_lie_the_same_way_to_each_other_in_the_copy() {
    let user = User::new("printf '1\n2\n3\n' > a; mkdir ../other; echo 1 > ../other/a");
    let mut copy = user.shadow(&user.view(&["project", "other"]));
    shell(&copy.roots()[0], "echo 2 > ../other/a");
    let expected =
        FileChange { path: user.base.join("other/a"), before: file("1\n"), after: file("2\n") };
    assert_eq!(copy.harvest(&BTreeSet::new()).unwrap().changes, [expected]);
}

#[test]
fn a_copy_starts_with_the_build_cache_and_with_newer_sources() {
    let user = User::new(
        "git init -q .; echo target > .gitignore; touch -t 202001010000 a; mkdir target; touch -t 202101010000 target/CACHEDIR.TAG target/built",
    );
    let mut copy = user.shadow(&user.view(&["project"]));
    assert_eq!(shell(&copy.roots()[0], "find a -newer target/built; echo 1 > target/built"), "a\n");
    assert_eq!(copy.harvest(&BTreeSet::new()).unwrap(), Harvest::default());
}

#[test]
fn a_package_that_replaces_a_linked_one_is_a_change_to_each_of_its_files() {
    let user = User::new(
        "mkdir -p node_modules/a node_modules/big; echo 1 | tee node_modules/a/kept node_modules/a/gone
         dd if=/dev/zero of=node_modules/big/file bs=1 count=1 seek=600000000",
    );
    let mut copy = user.shadow(&user.view(&["project"]));
    shell(&copy.roots()[0], "umask 022; cd node_modules; rm a; mkdir a; echo 2 > a/kept");
    let package = user.base.join("project/node_modules/a");
    let expected = [
        FileChange { path: package.join("gone"), before: file("1\n"), after: Entry::Absent },
        FileChange { path: package.join("kept"), before: file("1\n"), after: file("2\n") },
    ];
    assert_eq!(copy.harvest(&BTreeSet::new()).unwrap().changes, expected);
}

#[test]
fn a_link_out_of_the_workspace_leads_where_it_did() {
    let user = User::new("echo far > ../far; mkdir deep; cd deep; ln -s ../../far link");
    let mut copy = user.shadow(&user.view(&["project/deep"]));
    assert_eq!(shell(&copy.roots()[0], "cat link"), "far\n");
    assert_eq!(copy.harvest(&BTreeSet::new()).unwrap(), Harvest::default());
}

#[test]
fn only_abandoned_copies_are_swept() {
    let user = User::new("echo 1 > a");
    let copy = user.shadow(&user.view(&["project"]));
    shell(&user.base, "mkdir -p copies/work/dead/files; touch copies/work/dead/owner");
    TaskShadows::open(&user.base.join("copies"), &[]).unwrap();
    assert!(copy.roots()[0].exists() && !user.base.join("copies/work/dead").exists());
}
