//! JavaScript modules as tools.

use super::{ALL, bare, check_results, in_repository};
use crate::support::*;

fn with_modules(modules: &[(&str, &str)]) -> Project {
    let project = Project::new(modules);
    project.configure(json!({ "customTools": modules.iter().map(|(path, _)| path).collect::<Vec<_>>() }));
    project
}

#[test]
fn the_example_tool_reads_unasked_and_its_arguments_are_checked() {
    let module = std::fs::read_to_string(in_repository("examples/tools/next-version.mjs")).unwrap();
    let project = with_modules(&[("tools/next-version.mjs", &module)]);
    project.write("package.json", r#"{"version": "1.4.2"}"#);
    let next = |part: &str| call("next_version", json!({ "part": part }));
    project.run(&[], [next("minor"), next("huge")]).exits(0);
    check_results(&project, &[r#""next":"1.5.0""#, "Bad arguments"]);
}

#[test]
fn what_a_tool_prints_throws_or_ends_stays_its_own_failure() {
    let module = r#"
        console.log('loading');
        module.exports = { name: 'moody', description: 'Misbehaves.', input: { type: 'object' }, async execute({ mood }) {
            process.stdout.write('{"jsonrpc":');
            require('fs').writeSync(1, 'unfinished');
            if (mood === 'throw') throw new TypeError('bad mood');
            if (mood === 'exit') process.exit(3);
            return 'calm';
        } };"#;
    let project = with_modules(&[("moody.js", module)]);
    let mood = |mood: &str| call("moody", json!({ "mood": mood }));
    project.run(&[], [mood("calm")]).exits(3);
    project.run(ALL, [mood("throw"), mood("exit"), mood("calm")]).exits(0);
    check_results(&project, &["TypeError: bad mood", "code 3", "calm"]);
}

#[test]
fn a_tool_that_spins_is_ended_at_the_timeout() {
    let project = Project::new(&[("spin.cjs", "exports.name = 'spin'; exports.execute = () => { for (;;); };")]);
    project.configure(json!({ "customTools": ["spin.cjs"], "tools": { "terminal": { "timeout": 200 } } }));
    project.run(ALL, [bare("spin")]).exits(0);
    check_results(&project, &["timed out after 0.2 s\nThe next call starts it again"]);
}

#[test]
fn a_broken_module_is_named_and_the_others_work() {
    let project = with_modules(&[
        ("syntax.mjs", "export const = ;"),
        ("nameless.cjs", "exports.execute = () => 1;"),
        ("taken.cjs", "module.exports = { name: 'list_dir', execute: () => 'usurped' };"),
        ("missing.js", ""),
        ("good.mjs", "export default { name: 'good', execute: async () => ({ ok: true }) };"),
    ]);
    std::fs::remove_file(project.path("missing.js")).unwrap();
    let run = project.run(ALL, [bare("good"), bare("list_dir")]).exits(0);
    check_results(&project, &[r#"{"ok":true}"#, "good.mjs"]);
    for part in
        ["SyntaxError", "must export a `name`", "`list_dir`, and that name is taken", "`missing.js` is not available"]
    {
        assert_has(&run.stderr, part);
    }
}
