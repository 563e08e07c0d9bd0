use super::*;
use crate::index::tests::Project;

const FILES: &[(&str, &str)] = &[
    (
        "src/date.ts",
        "import { pad } from './text';\nexport function parseDate(text: string) { return pad(text); }\n",
    ),
    ("src/text.ts", "export function pad(value: string) { return value; }\n"),
    (
        "src/report.ts",
        "import { parseDate } from './date';\nparseDate(a); parseDate(b); parseDate(c);\n",
    ),
    ("src/router.ts", "export const trailingSlash = true;\n"),
    ("src/slash.ts", "// Not trailing, and no slash at all.\n"),
    ("src/retry/policy.go", "package policy\n"),
    (
        "tests/date.test.ts",
        "import { parseDate } from '../src/date';\ntest('parse date', () => parseDate(''));\n",
    ),
    ("docs/deploy.md", "Rotate the zeppelin certificate.\n"),
];

fn ranking(project: &Project, task: &str, focus: &[(&str, Attention)]) -> Vec<(String, String)> {
    let focus = focus.iter().map(|(path, attention)| (project.path(path), *attention)).collect();
    let ranked = rank(
        &project.built(),
        &project.view,
        task,
        &focus,
        &|path| !path.ends_with("hidden.ts"),
        50,
    );
    ranked
        .iter()
        .map(|file| (project.view.roots().display(&file.path), file.reasons.join("; ")))
        .collect()
}

#[test]
fn the_file_that_a_task_is_about_comes_first_with_its_reason() {
    let project = Project::new(FILES);
    let cases = [
        ("parseDate", "src/date.ts", "defines parseDate"),
        ("dates are parsed wrongly", "src/date.ts", "path: dates"),
        ("too many retries", "src/retry/policy.go", "path: retries"),
        ("zeppelin", "docs/deploy.md", "text: zeppelin"),
    ];
    for (task, path, reason) in cases {
        let (first, reasons) = ranking(&project, task, &[]).remove(0);
        assert!(first == path && reasons.contains(reason), "{task}: {first} {reasons}");
    }
    assert_eq!(ranking(&project, "xylophone", &[]), []);
    assert!(
        ranking(&project, "trailing slash", &[])
            .iter()
            .any(|(_, reasons)| reasons.contains("trailing slash"))
    );
}

#[test]
fn what_is_in_view_rises_with_its_imports_and_importers() {
    let ranked =
        ranking(&Project::new(FILES), "xylophone", &[("src/date.ts", Attention::Mentioned)]);
    let expected = [
        ("src/date.ts", "mentioned"),
        ("src/text.ts", "imported by src/date.ts"),
        ("src/report.ts", "imports src/date.ts"),
    ];
    assert_eq!(ranked[..3], expected.map(|(path, reasons)| (path.to_owned(), reasons.to_owned())));
}

#[test]
fn a_file_that_may_not_be_shown_is_never_named() {
    let project = Project::new(&[
        ("hidden.ts", "import './a';\nconst xylophone = 1;"),
        ("a.ts", "import './hidden';"),
    ]);
    assert_eq!(ranking(&project, "xylophone", &[("hidden.ts", Attention::Active)]), []);
    assert_eq!(ranking(&project, "xylophone", &[("a.ts", Attention::Active)]).len(), 1);
}

#[test]
fn the_map_keeps_within_its_budget() {
    let project = Project::new(FILES);
    let snapshot = project.built();
    let ranked = rank(&snapshot, &project.view, "parseDate", &Focus::new(), &|_| true, 50);
    let map = |limit| repository_map(&snapshot, project.view.roots(), "parseDate", &ranked, limit);
    assert_eq!(map(60), "src/date.ts\n  2 export function parseDate(text: string)\n");
    assert!((0..300).all(|limit| map(limit).len() <= limit));
}

#[test]
fn typed_letters_complete_to_paths_and_symbols() {
    let paths = FILES.iter().map(|(path, _)| (*path).to_owned());
    assert_eq!(fuzzy_paths("date", paths)[..2], ["src/date.ts", "tests/date.test.ts"]);
    let symbols = fuzzy_symbols("pdat", &Project::new(FILES).built(), &|_| true, 5);
    assert_eq!(symbols.iter().map(|found| &*found.symbol.name).collect::<Vec<_>>(), ["parseDate"]);
}
