//! Seeded runs of edits, commands, saves, decisions and kills. Nothing of the user's is lost, and
//! nothing is written that they did not accept.

use super::*;

const FILES: [&str; 3] = ["a.txt", "src/b.txt", "ignored/c.txt"];
const BODY: &str = "top\n1\n2\n3\n4\n5\n6\nbottom\n";
const STEPS: usize = 30;

/// The agent adds lines at the end of a file, and the user at its start.
struct World<'a> {
    chat: Chat<'a>,
    random: fastrand::Rng,
    /// What each real file must hold, but for the agent's lines that an acceptance may add.
    files: [String; 3],
    /// The agent's lines that have not been rejected.
    offered: Vec<String>,
}

impl World<'_> {
    fn save(&mut self, file: usize, step: usize) {
        let project = self.chat.project;
        self.files[file].insert_str(0, &format!("user {step}\n"));
        if self.random.bool() {
            project.write(FILES[file], &self.files[file]);
        } else {
            project.write("saving", &self.files[file]);
            std::fs::rename(project.path("saving"), project.path(FILES[file])).unwrap();
        }
    }

    /// Starts a command that makes its change, and then waits for the returned file to be closed.
    fn start_waiting(&mut self, change: &str) -> std::fs::File {
        let gate = self.chat.project.beside("gate");
        let line = format!("{change}; cat '{}'", gate.display());
        self.chat.project.write("change.sh", line);
        let seen = self.chat.editor.snapshot(&self.chat.id)["seq"].as_u64();
        self.chat.start([shell("sh change.sh")]);
        // The editor answers the server's requests only while it waits for something.
        self.chat.editor.wait_for_event("the call", |event| {
            event["seq"].as_u64() > seen && event["item"]["kind"] == "tool"
        });
        std::fs::File::create(gate).unwrap()
    }

    fn step(&mut self, step: usize) {
        let project = self.chat.project;
        let file = self.random.usize(..FILES.len());
        let path = FILES[file];
        let line = format!("agent {step}");
        let append = format!("echo {line} >> {path}");
        self.offered.push(line.clone());
        match self.random.u8(..9) {
            0 => self.save(file, step),
            1 => drop(
                self.chat.turn([read(path), edit(path, "bottom\n", &format!("bottom\n{line}\n"))]),
            ),
            2 | 3 => {
                self.chat.run(&script(&append));
                assert_has(&self.chat.run(&script(&format!("cat {path}"))), &line);
            }
            4 => {
                let gate = self.start_waiting(&append);
                let saved = self.random.usize(..FILES.len());
                self.save(saved, step);
                drop(gate);
                self.chat.finish();
            }
            5 => {
                drop(self.start_waiting(&append));
                // The kill lands while the command ends, or while its changes are taken.
                std::thread::sleep(std::time::Duration::from_micros(self.random.u64(..20_000)));
                self.chat.restart();
            }
            6 if self.chat.review()["kind"] == "pending" => {
                self.chat.reject();
                self.offered.clear();
                for (path, text) in FILES.iter().zip(&self.files) {
                    assert_has(
                        &self.chat.run(&script(&format!("cat {path}; echo end"))),
                        &format!("\n{text}end"),
                    );
                }
            }
            _ => {
                // An ignored folder that the user has changed since is refused whole.
                let _ =
                    self.chat.decide_file(path.strip_suffix("/c.txt").unwrap_or(path), "accept");
                let now = project.read(path);
                let (added, kept): (Vec<_>, Vec<_>) = now
                    .lines()
                    .partition(|line| !self.files[file].lines().any(|known| known == *line));
                assert_eq!(kept, self.files[file].lines().collect::<Vec<_>>());
                assert!(
                    added.iter().all(|line| self.offered.iter().any(|offered| offered == line)),
                    "{added:?}"
                );
                self.files[file] = now;
            }
        }
        assert_eq!(FILES.map(|path| project.read(path)), self.files, "after step {step}");
    }
}

#[test]
fn nothing_of_the_users_is_lost_and_nothing_unreviewed_is_written() {
    for (seed, setting) in settings().chain(kinds()).enumerate() {
        let mut files = FILES.map(|path| (path, BODY)).to_vec();
        files.push((".gitignore", "ignored\n"));
        let project = setting.project(&files);
        user_runs(&project, "mkfifo ../gate");
        project
            .configure(json!({ "tools": { "terminal": { "allowedCommands": ["sh change.sh"] } } }));
        let mut world = World {
            chat: Chat::begin(&project),
            random: fastrand::Rng::with_seed(seed as u64),
            files: [BODY; 3].map(String::from),
            offered: Vec::new(),
        };
        (0..STEPS).for_each(|step| world.step(step));
    }
}
