//! A seeded property test: whatever the agent and the user do, in any order, each change is
//! pending, in conflict or decided, the disk holds what was accepted, and no typing is lost.

use std::collections::BTreeSet;

use crate::support::lsp::Editor;
use crate::support::*;

const FILE: &str = "a.ini";
/// The file is this many settings, with a line that only the formatter touches above each.
const SLOTS: usize = 4;
/// `PINION_SEEDS` asks for more.
const SEEDS: u64 = 5;
const STEPS: usize = 60;

/// Every value is used once, so it tells who wrote it.
#[derive(Clone, Debug)]
struct Change {
    slot: usize,
    old: String,
    new: String,
}

struct World {
    project: Project,
    editor: Editor,
    conversation: String,
    random: fastrand::Rng,
    counter: usize,
    /// What the buffer and the disk must hold.
    buffer: Vec<String>,
    disk: Vec<String>,
    other_branch: String,
    undecided: Vec<Change>,
    rejections: Vec<Vec<Change>>,
    typing: Vec<Change>,
}

fn render(values: &[String], spaces: usize) -> String {
    let pad = " ".repeat(spaces);
    let slot = |(slot, value)| format!("gap{slot}{pad}={pad}0\nslot{slot}{pad}={pad}{value}\n");
    values.iter().enumerate().map(slot).collect()
}

fn value_of(line: &str) -> String {
    line.rsplit('=').next().unwrap().trim().into()
}

fn values_of(text: &str) -> Vec<String> {
    text.lines().skip(1).step_by(2).map(value_of).collect()
}

impl World {
    fn new(seed: u64) -> World {
        let values: Vec<String> = (0..SLOTS).map(|slot| format!("first{slot}x")).collect();
        let mut others = values.clone();
        (others[0], others[2]) = ("branch0x".into(), "branch2x".into());
        let project = Project::new(&[(FILE, &render(&values, 0))]);
        let mut editor = Editor::with_panel(&project);
        editor.open(FILE);
        let conversation = editor.begin();
        editor.turn(&conversation, "hello");
        World {
            project,
            editor,
            conversation,
            random: fastrand::Rng::with_seed(seed),
            counter: 0,
            buffer: values.clone(),
            disk: values,
            other_branch: render(&others, 0),
            undecided: Vec::new(),
            rejections: Vec::new(),
            typing: Vec::new(),
        }
    }

    fn fresh(&mut self, author: &str) -> String {
        self.counter += 1;
        format!("{author}{}x", self.counter)
    }

    fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["conversation"] = self.conversation.clone().into();
        self.editor.request(&format!("pinion/{method}"), params)
    }

    fn review(&mut self) -> Value {
        self.call("conversation/open", json!({}))["review"].take()
    }

    fn texts(&mut self) -> [String; 2] {
        let texts = self.call("review/read", json!({ "file": self.editor.file(FILE) }));
        ["before", "after"].map(|side| texts[side].as_str().unwrap().into())
    }

    /// The change to a slot that was made on the value that the user has now.
    fn applying(&self, slot: usize) -> Option<usize> {
        self.undecided.iter().position(|it| it.slot == slot && it.old == self.buffer[slot])
    }

    fn all_applying(&self) -> Vec<usize> {
        (0..SLOTS).filter_map(|slot| self.applying(slot)).collect()
    }

    fn take(&mut self, indexes: &[usize]) -> Vec<Change> {
        let taken = indexes.iter().map(|index| self.undecided[*index].clone()).collect::<Vec<_>>();
        self.undecided.retain(|change| taken.iter().all(|other| other.new != change.new));
        taken
    }

    fn set_text(&mut self, text: &str) {
        let old = self.editor.text(FILE).to_owned();
        self.editor.type_over(FILE, &old, text);
    }

    fn agent_edits(&mut self) {
        let (slot, new) = (self.random.usize(..SLOTS), self.fresh("agent"));
        let seen = match self.applying(slot) {
            Some(index) => std::mem::replace(&mut self.undecided[index].new, new.clone()),
            None => {
                let old = self.buffer[slot].clone();
                self.undecided.push(Change { slot, old: old.clone(), new: new.clone() });
                old
            }
        };
        self.project.model.extend([edit(FILE, &seen, &new)]);
        self.editor.turn(&self.conversation, "go");
    }

    fn type_in(&mut self, slot: usize) {
        let new = self.fresh("typed");
        let old = std::mem::replace(&mut self.buffer[slot], new.clone());
        self.editor.type_over(FILE, &old, &new);
        self.typing.push(Change { slot, old, new });
    }

    fn type_anywhere(&mut self) {
        let slot = self.random.usize(..SLOTS);
        self.type_in(slot);
    }

    fn undo(&mut self) {
        let Some(typed) = self.typing.pop().filter(|it| self.buffer[it.slot] == it.new) else {
            return;
        };
        self.editor.type_over(FILE, &typed.new, &typed.old);
        self.buffer[typed.slot] = typed.old;
    }

    fn save(&mut self) {
        self.editor.save(FILE);
        self.disk = self.buffer.clone();
    }

    fn save_through_a_formatter(&mut self) {
        self.counter += 1;
        self.set_text(&render(&self.buffer, self.counter));
        self.save();
    }

    fn switch_branch(&mut self) {
        self.save();
        // Pinion must have heard of the save before the file changes again.
        self.review();
        let text = std::mem::replace(&mut self.other_branch, self.project.read(FILE));
        self.project.write(FILE, &text);
        self.set_text(&text);
        (self.buffer, self.disk) = (values_of(&text), values_of(&text));
        self.typing.clear();
    }

    /// The user types elsewhere in the real file before the rewording arrives.
    fn reword(&mut self) {
        let Some(index) = self.random.choice(self.all_applying()) else { return };
        let [_, base] = self.texts();
        self.type_in((self.undecided[index].slot + 1) % SLOTS);
        let new = self.fresh("reworded");
        let old = std::mem::replace(&mut self.undecided[index].new, new.clone());
        let file = self.editor.file(FILE);
        self.call(
            "review/reword",
            json!({ "file": file, "base": base, "text": base.replace(&old, &new) }),
        );
    }

    /// The parameters that name one change, whether it is a hunk or a conflict.
    fn name(&mut self, index: usize) -> Value {
        let (review, change) = (self.review(), &self.undecided[index]);
        let found = if self.applying(change.slot) == Some(index) {
            let mut hunks = review["files"][0]["hunks"].as_array().unwrap().iter();
            hunks.find(|hunk| hunk["oldStart"] == 2 * change.slot + 1)
        } else {
            let mut conflicts = review["conflicts"].as_array().unwrap().iter();
            conflicts.find(|it| value_of(it["newText"].as_str().unwrap()) == change.new)
        };
        json!({ "file": self.editor.file(FILE), "hunk": found.unwrap()["id"] })
    }

    /// Decides one of these changes, or all of them.
    fn decide(&mut self, decision: &str, mut indexes: Vec<usize>) -> Vec<Change> {
        let mut params = json!({});
        if self.random.u8(..3) > 0
            && let Some(&index) = self.random.choice(&indexes)
        {
            (params, indexes) = (self.name(index), vec![index]);
        }
        params["decision"] = decision.into();
        self.call("review/decide", params);
        self.take(&indexes)
    }

    fn accept(&mut self) {
        let was_clean = self.editor.text(FILE) == self.project.read(FILE);
        for change in self.decide("accept", self.all_applying()) {
            self.buffer[change.slot] = change.new;
        }
        if was_clean {
            self.disk = self.buffer.clone();
        }
    }

    fn reject(&mut self) {
        // What applies comes back first.
        let mut all = self.all_applying();
        all.extend((0..self.undecided.len()).filter(|it| !self.all_applying().contains(it)));
        let rejected = self.decide("reject", all);
        self.rejections.extend((!rejected.is_empty()).then_some(rejected));
    }

    fn restore(&mut self) {
        let Some(changes) = self.rejections.pop() else { return };
        self.undecided.extend(changes);
        self.call("review/restore", json!({}));
    }

    /// The server is killed, and the editor comes back with its unsaved text.
    fn restart(&mut self) {
        let text = self.editor.text(FILE).to_owned();
        self.editor = Editor::with_panel(&self.project);
        self.editor.open_with(FILE, &text);
    }

    fn check(&mut self, story: &str) {
        let (review, applying) = (self.review(), self.all_applying());
        assert_eq!(values_of(self.editor.text(FILE)), self.buffer, "the buffer, {story}");
        assert_eq!(values_of(&self.project.read(FILE)), self.disk, "the disk, {story}");
        assert_eq!(review.is_null(), self.undecided.is_empty(), "{review}, {story}");
        if review.is_null() {
            return;
        }
        let mut proposed = self.buffer.clone();
        let mut conflicts = BTreeSet::new();
        for (index, Change { slot, old, new }) in self.undecided.iter().cloned().enumerate() {
            if applying.contains(&index) {
                proposed[slot] = new;
            } else {
                conflicts.insert([old, new]);
            }
        }
        let sides =
            |it: &Value| ["oldText", "newText"].map(|side| value_of(it[side].as_str().unwrap()));
        let listed = review["conflicts"].as_array().unwrap();
        assert_eq!(listed.iter().map(sides).collect::<BTreeSet<_>>(), conflicts, "{story}");
        assert_eq!(listed.len(), conflicts.len(), "{story}");
        let [before, after] = self.texts();
        assert_eq!(before, self.editor.text(FILE), "{story}");
        assert_eq!(values_of(&after), proposed, "the proposal, {story}");
    }
}

type Step = (&'static str, fn(&mut World));

const KINDS: [Step; 14] = [
    ("agent", World::agent_edits),
    ("agent", World::agent_edits),
    ("agent", World::agent_edits),
    ("type", World::type_anywhere),
    ("undo", World::undo),
    ("undo", World::undo),
    ("save", World::save),
    ("format", World::save_through_a_formatter),
    ("branch", World::switch_branch),
    ("reword", World::reword),
    ("accept", World::accept),
    ("reject", World::reject),
    ("restore", World::restore),
    ("restart", World::restart),
];

#[test]
fn no_change_and_no_typing_is_lost_in_any_order_of_events() {
    let seeds = std::env::var("PINION_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut world = World::new(seed);
        let mut story = format!("seed {seed}:");
        for _ in 0..STEPS {
            let (name, step) = KINDS[world.random.usize(..KINDS.len())];
            story += &format!(" {name}");
            step(&mut world);
            world.check(&story);
        }
    }
}
