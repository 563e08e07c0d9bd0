//! Files, folders and links that take each other's places.

use super::*;

const LIST: &str = "find . -name .git -prune -o -type d -print -o -type l -exec echo link {} ';' \
    -o -type f -exec grep -H . {} ';' | sort";

#[test]
fn files_folders_and_links_swap_places_and_come_back() {
    for setting in settings() {
        let project = setting.project(&[
            ("file", "file\n"),
            ("folder/deep/a", "a\n"),
            ("linked/same", "other\n"),
            ("kept/same", "same\n"),
        ]);
        user_runs(&project, "ln -s kept link; mkdir -p gone/empty; touch gone/a");
        let swap = "rm file; mkdir file; echo inner > file/inner; rm -r folder; echo flat > folder; \
            rm -r linked; ln -s kept linked; rm link; cp -r kept link; rm -r gone; mkdir -p made/empty";
        let before = user_runs(&project, LIST);
        let after = user_runs(&project, &format!("cp -a . ../bare; cd ../bare; {swap}; {LIST}"));
        let shows = |chat: &mut Chat, listing: &str| {
            assert_has(
                &chat.run(&script(&format!("{LIST}; echo end"))),
                &format!("\n{listing}end"),
            );
        };

        let mut chat = Chat::begin(&project);
        assert_lacks(&chat.run(&script(swap)), "discarded");
        shows(&mut chat, &after);
        chat.reject();
        chat.restart();
        shows(&mut chat, &before);
        assert_eq!(chat.review(), Value::Null);

        chat.run(&script(swap));
        chat.accept();
        assert_eq!(user_runs(&project, LIST), after);
        shows(&mut chat, &after);
        undo(&project);
        chat.restart();
        assert_eq!(user_runs(&project, LIST), before);
        shows(&mut chat, &before);
    }
}

#[test]
fn a_rejected_file_leaves_a_folder_that_is_read_only() {
    for setting in settings() {
        let project = setting.project(&[]);
        let mut chat = Chat::begin(&project);
        chat.run(&script("mkdir locked; echo a > locked/a; chmod 500 locked"));
        chat.reject();
        chat.run(&script("test ! -e locked"));
    }
}
