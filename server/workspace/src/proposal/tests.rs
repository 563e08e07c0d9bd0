use std::cell::RefCell;
use std::path::Path;

use super::*;
use crate::change_set::ChangeSet;
use crate::entry::{Entry, FileChange};
use crate::paths::Roots;
use crate::store::Store;

fn file(text: &str) -> Entry {
    Entry::Absent.with_bytes(text.as_bytes())
}

fn change(path: &str, before: Entry, after: Entry) -> FileChange {
    FileChange { path: path.into(), before, after }
}

fn roots() -> Roots {
    Roots::new(Vec::new())
}

fn pending(changes: Vec<FileChange>) -> Proposal {
    let mut proposal = Proposal::default();
    proposal.stage(changes, &roots());
    proposal
}

fn hunks(proposal: &Proposal) -> Vec<Selection> {
    let of_file = |file: &ProposedFile| {
        file.hunks
            .iter()
            .map(|hunk| Selection::Hunk { path: file.path.clone(), id: hunk.id.clone() })
            .collect::<Vec<_>>()
    };
    proposal.files().flat_map(of_file).collect()
}

#[test]
fn any_subset_of_hunks_gives_exactly_that_subset() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into_owned(),
    ];
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let encode = encodings[random.usize(..encodings.len())];
        let entry = |lines: &[String]| Entry::Absent.with_bytes(encode(&lines.concat()));
        let line = |random: &mut fastrand::Rng| {
            ["a", "b", "}", " ", "café au lait"][random.usize(..5)].to_owned()
                + ["\n", "\r\n", "\r"][random.usize(..3)]
        };
        let mut old: Vec<String> = (0..random.usize(..30)).map(|_| line(&mut random)).collect();
        let mut new = old.clone();
        for _ in 0..random.usize(1..8) {
            let start = random.usize(..=new.len());
            let end = (start + random.usize(..3)).min(new.len());
            new.splice(start..end, (0..random.usize(..3)).map(|_| line(&mut random)));
        }
        for side in [&mut old, &mut new] {
            side.extend(random.bool().then(|| "end".to_owned()));
        }
        let written = random.bool();
        let changes = vec![change("/f", entry(&old), entry(&new))];
        let mut proposal =
            if written { Proposal::written(changes, &roots()) } else { pending(changes) };
        let all: Vec<_> = proposal.files().flat_map(|file| file.hunks.clone()).collect();
        let mut decisions: Vec<_> =
            hunks(&proposal).into_iter().map(|hunk| (hunk, random.bool())).collect();
        let mut expected = old.clone();
        for (hunk, _) in all.iter().zip(&decisions).rev().filter(|(_, (_, accept))| *accept) {
            expected.splice(hunk.old_lines.clone(), new[hunk.new_lines.clone()].iter().cloned());
        }

        random.shuffle(&mut decisions);
        let disk = RefCell::new(entry(if written { &new } else { &old }));
        for (hunk, accept) in decisions {
            assert_eq!(proposal.rebase(&|_| Ok(disk.borrow().clone())), []);
            let plan = match (written, accept) {
                (false, true) => proposal.plan(&hunk).unwrap(),
                (true, false) => proposal.plan_undo(&hunk).unwrap(),
                _ => Vec::new(),
            };
            for change in plan {
                assert_eq!(disk.replace(change.after), change.before, "seed {seed}");
            }
            if accept { proposal.mark_accepted(&hunk) } else { proposal.reject(&hunk) }.unwrap();
        }
        assert_eq!(disk.into_inner(), entry(&expected), "seed {seed}");
        assert!(proposal.is_empty(), "seed {seed}");
    }
}

#[test]
fn equal_hunks_keep_their_own_ids() {
    let mut proposal =
        pending(vec![change("/f", file("x\n1\nx\n2\nx\n"), file("y\n1\ny\n2\ny\n"))]);
    let ids = hunks(&proposal);
    assert_eq!(proposal.rebase(&|_| Ok(file("typed\ntyped\nx\n1\nx\n2\nx\n"))), []);
    assert_eq!(hunks(&proposal), ids);

    let conflicts = proposal.rebase(&|_| Ok(file("typed\ntyped\nx\n1\nmine\n2\nx\n")));
    let [conflict] = &conflicts[0].conflicts[..] else { panic!("{conflicts:?}") };
    assert_eq!((&conflict.lines, &*conflict.dropped), (&Some(4..5), "y\n"));
    assert_eq!(hunks(&proposal), [ids[0].clone(), ids[2].clone()]);

    proposal.mark_accepted(&ids[0]).unwrap();
    assert_eq!(proposal.plan(&ids[0]), Err(UnknownSelection));
    assert_eq!(proposal.plan(&ids[2]).unwrap()[0].after, file("typed\ntyped\ny\n1\nmine\n2\ny\n"));
}

#[test]
fn steps_compose_and_cancel_out() {
    let mut proposal =
        pending(vec![change("/a", file("1"), file("2")), change("/b", Entry::Absent, file("new"))]);
    proposal.stage(vec![change("/a", file("2"), file("3"))], &roots());
    proposal.stage(vec![change("/b", file("new"), Entry::Absent)], &roots());
    assert_eq!(proposal.changes(), [change("/a", file("1"), file("3"))]);
    proposal.stage(vec![change("/a", file("3"), file("1"))], &roots());
    assert!(proposal.is_empty());
}

#[test]
fn a_rename_is_one_change_and_carries_the_users_typing() {
    let rename = |from, to| {
        vec![change(from, file("1\n2\n"), Entry::Absent), change(to, Entry::Absent, file("1\n2\n"))]
    };
    let mut proposal = pending(rename("/a", "/b"));
    proposal.stage(rename("/b", "/c"), &roots());
    proposal.stage(vec![change("/c", file("1\n2\n"), file("1\nagent\n"))], &roots());
    let typed =
        |path: &Path| Ok(if path == Path::new("/a") { file("user\n2\n") } else { Entry::Absent });
    assert_eq!(proposal.rebase(&typed), []);
    assert_eq!(proposal.files().map(ProposedFile::kind).collect::<Vec<_>>(), [Kind::Renamed]);
    let expected = [
        change("/a", file("user\n2\n"), Entry::Absent),
        change("/c", Entry::Absent, file("user\nagent\n")),
    ];
    assert_eq!(proposal.plan(&Selection::File("/a".into())).unwrap(), expected);
}

#[test]
fn undoing_a_written_hunk_keeps_later_typing() {
    let mut proposal =
        Proposal::written(vec![change("/f", file("a\nb\nc\n"), file("A\nb\nC\n"))], &roots());
    let ids = hunks(&proposal);
    let typed = file("A\nb, typed\nC\n");
    assert_eq!(proposal.rebase(&|_| Ok(typed.clone())), []);
    assert_eq!(
        proposal.plan_undo(&ids[1]).unwrap(),
        [change("/f", typed, file("A\nb, typed\nc\n"))]
    );
}

#[test]
fn a_saved_proposal_outlives_pruning_until_it_is_decided() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let proposal = pending(vec![
        change("/binary", Entry::Absent, Entry::Absent.with_bytes(&b"\0\0\x01\x02"[..])),
        change("/link", Entry::Link("a".into()), Entry::Link("b".into())),
        change("/mode", file("x"), Entry::File { bytes: b"x"[..].into(), mode: 0o755 }),
    ]);
    let mut kept = KeptProposal::from(proposal.clone());
    let saved = kept.save(&store, "chat").unwrap();
    let saved: ChangeSet = serde_json::from_str(&serde_json::to_string(&saved).unwrap()).unwrap();
    let released = saved.blobs().collect();
    let prune = || store.prune(Default::default(), &released, &store.lock().unwrap()).unwrap();
    prune();
    let mut loaded = KeptProposal::load(&store, &saved, &roots()).unwrap();
    loaded.refresh(&|path| proposal.file(path).unwrap().before.clone(), &roots());
    assert_eq!(*loaded.applying(), proposal);

    // A rejection keeps the contents too.
    Rejections(&store).add("chat", &kept.selected(&Selection::All).unwrap()).unwrap();
    kept.reject(&Selection::All).unwrap();
    kept.save(&store, "chat").unwrap();
    prune();
    let rejection = Rejections(&store).latest(None).unwrap().unwrap();
    assert_eq!(Rejections(&store).load(&rejection, &roots()).unwrap().len(), 3);

    Rejections(&store).remove(&rejection).unwrap();
    prune();
    assert!(KeptProposal::load(&store, &saved, &roots()).is_err());
}

#[test]
fn a_conflict_outlasts_decisions_on_the_rest_of_a_renamed_file() {
    let mut kept = KeptProposal::from(pending(vec![
        change("/a", file("1\n2\n3\n4\n5\n6\n7"), Entry::Absent),
        change("/b", Entry::Absent, file("one\n2\n3\n4\n5\n6\nseven")),
    ]));
    let refresh = |kept: &mut KeptProposal, name: &str, text: &str| {
        let current =
            |path: &Path| if path == Path::new(name) { file(text) } else { Entry::Absent };
        kept.refresh(&current, &roots());
    };
    refresh(&mut kept, "/a", "1\n2\n3\n4\n5\n6\nmine");
    let id = kept.conflicts()[0].id.clone();
    kept.mark_accepted(&Selection::All).unwrap();

    refresh(&mut kept, "/b", "0\none\n2\n3\n4\n5\n6\nmine");
    let [conflict] = kept.conflicts() else { panic!("{kept:?}") };
    assert_eq!((&conflict.id, &conflict.place.lines), (&id, &Some(7..8)));
    assert!(kept.applying().is_empty());

    refresh(&mut kept, "/b", "one\n2\n3\n4\n5\n6\n7");
    assert_eq!(kept.applying().changes()[0].after, file("one\n2\n3\n4\n5\n6\nseven"));
}
