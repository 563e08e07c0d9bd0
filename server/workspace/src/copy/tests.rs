#![cfg(unix)]

use super::*;
use crate::entry::Entry;

struct User {
    _dir: tempfile::TempDir,
    base: PathBuf,
    copies: Copies,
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
        User { copies: Copies::open(&base.join("copies"), &[]).unwrap(), base, _dir: dir }
    }

    fn view(&self, roots: &[&str]) -> View {
        View::of_disk(Roots::new(roots.iter().map(|root| self.base.join(root)).collect()))
    }

    fn fingerprint(&self) -> String {
        shell(&self.base, "find project -type f -exec cksum {} + | sort; find project | sort")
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
    let copy = user.copies.create(&view).unwrap();
    let root = copy.roots().remove(0);
    let seen = shell(&root, "cat a b d; git log --format=%s; git status --short");
    assert_eq!(seen, "uncommitted\nunsaved\nuntracked\nfirst\n M a\n M b\n?? d\n");

    shell(
        &root,
        "umask 022; echo task >> b; rm c; echo 1 > e; echo 1 > build.log; echo 2 > data/f; rm data/g; echo 3 > data/i; mkdir -p data/node_modules/j; touch data/node_modules/j/k; git commit -qam task; ! git push origin HEAD:x",
    );
    let harvest = copy.harvest().unwrap();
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
    assert!(
        matches!(&harvest.notes[..], [note] if note.ends_with(": data/node_modules")),
        "{:?}",
        harvest.notes
    );
    drop(copy);
    assert!(!root.exists());
    assert_eq!(user.fingerprint(), before);
}

#[test]
fn a_monorepos_packages_resolve_to_the_copy() {
    for (filler, linked) in [
        ("true", 0),
        ("dd if=/dev/zero of=node_modules/left-pad/big bs=1 count=1 seek=40000000", 1),
    ] {
        let user = User::new(&format!(
            "git init -q .; echo node_modules/ > .gitignore
             mkdir -p packages/app packages/lib node_modules/@our node_modules/left-pad node_modules/.bin
             echo user > packages/lib/index.js; echo installed > node_modules/left-pad/index.js
             ln -s ../../packages/lib node_modules/@our/lib; ln -s \"$PWD/packages/lib\" node_modules/absolute
             ln -s ../left-pad/index.js node_modules/.bin/pad; {filler}"
        ));
        let before = user.fingerprint();
        let copy = user.copies.create(&user.view(&["project/packages/app"])).unwrap();
        let script = "echo copy > ../lib/index.js; cd ../../node_modules; mkdir .cache new-package
                      cat @our/lib/index.js absolute/index.js left-pad/index.js .bin/pad";
        assert_eq!(shell(&copy.roots()[0], script), "copy\ncopy\ninstalled\ninstalled\n");
        assert_eq!((user.fingerprint(), copy.read_only().len()), (before, linked));
    }
}

#[test]
fn roots_lie_the_same_way_to_each_other_in_the_copy() {
    let user = User::new("printf '1\n2\n3\n' > a; mkdir ../other; echo 1 > ../other/a");
    let copy = user.copies.create(&user.view(&["project", "other"])).unwrap();
    shell(&copy.roots()[0], "echo 2 > ../other/a");
    let expected =
        FileChange { path: user.base.join("other/a"), before: file("1\n"), after: file("2\n") };
    assert_eq!(copy.harvest().unwrap().changes, [expected]);
}

#[test]
fn a_copy_starts_with_the_build_cache_and_with_newer_sources() {
    let user = User::new(
        "git init -q .; echo target > .gitignore; touch -t 202001010000 a; mkdir target; touch -t 202101010000 target/CACHEDIR.TAG target/built",
    );
    let copy = user.copies.create(&user.view(&["project"])).unwrap();
    assert_eq!(shell(&copy.roots()[0], "find a -newer target/built; echo 1 > target/built"), "a\n");
    assert_eq!(copy.harvest().unwrap(), Harvest::default());
}

#[test]
fn only_abandoned_copies_are_swept() {
    let user = User::new("echo 1 > a");
    let copy = user.copies.create(&user.view(&["project"])).unwrap();
    shell(&user.base, "mkdir -p copies/work/dead/files; touch copies/work/dead/owner");
    Copies::open(&user.base.join("copies"), &[]).unwrap();
    assert!(copy.roots()[0].exists() && !user.base.join("copies/work/dead").exists());
}
