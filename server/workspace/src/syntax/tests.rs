use std::path::Path;

use super::*;

#[test]
fn every_query_compiles() {
    for language in Language::all() {
        let compiled = tree_sitter::Query::new(&(language.grammar)(), &language.query.concat());
        assert_eq!(compiled.err().map(|error| error.to_string()), None, "{}", language.name);
    }
}

#[test]
fn outlines_name_definitions_and_imports() {
    let script = "import a from './a';\nexport const LIMIT = 3;\nexport class Box { open() {} shut = () => {} }\n\
                  const twice = (n) => n * 2;\nfunction main() { const local = 1; }";
    let cases = [
        ("a.js", script, "LIMIT Box .open .shut twice main", "./a"),
        ("a.tsx", script, "LIMIT Box .open .shut twice main", "./a"),
        (
            "a.ts",
            "interface A { b: 1; c(): void }\ntype D = 1;\nenum E { F }",
            "A .b .c D E .F",
            "",
        ),
        (
            "a.rs",
            "use a::b;\nstruct S { f: u8 }\nimpl<T> S<T> { fn new() {} }\nconst C: u8 = 1;",
            "S .f S .new C",
            "a::b",
        ),
        (
            "a.py",
            "from .a import b\nimport os\nX = 1\nclass C:\n  def m(self):\n    y = 2\n",
            "X C .m",
            ".a os",
        ),
        (
            "a.go",
            "package p\nimport \"fmt\"\nconst K = 1\ntype T struct{ f int }\nfunc (t T) M() {}\n",
            "K T .f M",
            "fmt",
        ),
        ("A.java", "import a.B;\nclass A { int f; A() {} void m() {} }", "A .f .A .m", "a.B"),
        (
            "a.c",
            "#include \"a.h\"\n#define N 1\nstruct s { int f; };\nchar *name(void) {}",
            "N s .f name",
            "a.h",
        ),
        ("a.cpp", "namespace n { class C { void m(); }; }\nvoid C::m() {}", "n .C ..m m", ""),
        ("a.cs", "using A.B;\nclass C { int P { get; } void M() {} }", "C .P .M", "A.B"),
        ("broken.rs", "fn good() {}\nfn bad( {{ = ;\n", "good", ""),
        ("notes.txt", "fn words() {}", "", ""),
    ];
    for (path, text, symbols, imports) in cases {
        let outline = outline(Path::new(path), text);
        let names: Vec<_> =
            outline.symbols.iter().map(|s| format!("{}{}", ".".repeat(s.depth), s.name)).collect();
        assert_eq!(
            (names.join(" ").as_str(), outline.imports.join(" ").as_str()),
            (symbols, imports),
            "{path}"
        );
    }
}

#[test]
fn signatures_drop_bodies_and_line_breaks() {
    let text = "export class A {\n  add(\n    a: number,\n  ): number {\n    return a;\n  }\n}\nexport type B = 1;\n";
    let expected = "1-7 export class A\n  2-6 add(a: number): number\n8 export type B = 1\n";
    assert_eq!(outline(Path::new("a.ts"), text).to_string(), expected);
}

/// Every line of the declaration starts with `>`, and each of them must lead to all of them.
#[test]
fn declarations_are_whole_lines_with_their_attributes() {
    let cases = [
        ("a.ts", "// doc\n>export function f() {\n>  xs.map(() => {\n>\n>  });\n>}\nlet y;"),
        ("a.ts", "let y;\n>export const f = () => {\n>  return 1;\n>};"),
        ("a.ts", "class A {\n>  @log\n>  m() {\n>  }\n  n() {}\n}"),
        ("a.ts", "class A {\n>  m = () => {\n>    go();\n>  }\n}"),
        ("a.ts", "export namespace N {\n>  export type T = {\n>    a: 1 };\n  let b;\n}"),
        ("a.js", "a();\r\n>export default async function f() {\r\n>}\r\n"),
        ("a.rs", "/// doc\n>#[derive(Debug)]\n>struct S {\n>    f: u8,\n>}\nfn g() {}"),
        ("a.rs", "impl S {\n>    #[inline]\n>    pub fn f() {\n>    }\n    fn g() {}\n}"),
        ("a.rs", "mod m {\n>    const C: u8 =\n>        1;\n    fn g() {}\n}"),
        ("a.py", "class C:\n>    @property\n>    def m(self):\n>        return 1\n\n    x = 1\n"),
        ("a.go", "package p\n>func (t T) M() {\n>\treturn\n>}\n"),
        ("A.java", "class A {\n>  @Override\n>  void m() {\n>  }\n}"),
        ("a.c", "#ifndef A\n>static int\n>f(void) {\n>}\n#endif\n"),
        ("a.cpp", "namespace n {\n>template <class T>\n>T f() {\n>}\n}"),
        (
            "a.cs",
            "namespace N\n{\n  class C\n  {\n>    [Fact]\n>    void M()\n>    {\n>    }\n  }\n}",
        ),
        (
            "unclosed.ts",
            "let a;\n>export function f() {\n>  if (a) {\n>}\n\nexport function g() {\n}\n",
        ),
        ("unclosed.rs", ">fn f() {\n>    let a = (1;\n>}\n\nfn g() {\n}\n"),
        ("beside.js", "class A {\n>  m() {\n>    return `\n>text`;\n>  }\n  n() { let = ; }\n}\n"),
        ("extra.js", ">function f() {\n>  a(); }\n>  b();\n>}\nfunction g() {}\n"),
    ];
    for (path, marked) in cases {
        let rows = || marked.split_inclusive('\n');
        let text: String = rows().map(|row| row.strip_prefix('>').unwrap_or(row)).collect();
        let expected: String = rows().filter_map(|row| row.strip_prefix('>')).collect();
        for (line, _) in (1..).zip(rows()).filter(|(_, row)| row.starts_with('>')) {
            let found =
                declaration_at(Path::new(path), &text, line).map(|found| &text[found.bytes]);
            assert_eq!(found, Some(expected.as_str()), "line {line} of {path}:\n{text}");
        }
    }
}

#[test]
fn there_is_no_declaration_between_items_or_past_the_end() {
    for line in [0, 2, 3, 5, usize::MAX] {
        assert_eq!(
            declaration_at(Path::new("a.rs"), "fn f() {}\n\n// note\nfn g() {}\n", line),
            None,
            "{line}"
        );
    }
}

#[test]
fn in_mangled_code_a_declaration_holds_its_line() {
    let pieces: Vec<&str> =
        "\n|\n|\r\n|\n  |\n\t|{|}|(|)|:|;|é|`|\"|// |# |@a|#[a]|export |class A |fn f()|def f()|\
        function f()|void f()|namespace n |mod m |#if A|template <class T>"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(6);
    for language in Language::all().iter().cycle().take(300) {
        let path = Path::new("a").with_extension(language.extensions[0]);
        let text: String = (0..24).map(|_| pieces[random.usize(..pieces.len())]).collect();
        for line in 0..=text.lines().count() + 1 {
            if let Some(found) = declaration_at(&path, &text, line) {
                assert!(
                    found.lines.contains(&line),
                    "line {line} of {path:?}: {found:?} in {text:?}"
                );
                assert_eq!(
                    text[found.bytes].split_inclusive('\n').count(),
                    found.lines.count(),
                    "{text:?}"
                );
            }
        }
    }
}

#[test]
fn the_first_error_is_found() {
    let cases = [
        ("a.rs", "fn f() {}\n", None),
        ("a.rs", "fn f() {}\nfn g() { let = ; }\n", Some(2)),
        ("a.ts", "let a = 1;\n\nlet b = (2;\n", Some(3)),
        ("a.py", "x = 1\ndef f(:\n  pass\n", Some(2)),
        ("a.txt", "((", None),
    ];
    for (path, text, line) in cases {
        assert_eq!(first_error(Path::new(path), text), line, "{text}");
    }
}

#[test]
fn names_in_comments_and_strings_are_not_uses() {
    let (path, text) =
        (Path::new("a.ts"), "// total\nlet a: Sum = total('total');\nsubtotal(b.total);\n");
    assert_eq!(names_used(path, text, &(1..=2)), ["a", "Sum", "total"]);
    assert_eq!(lines_naming(path, text, "total"), [2, 3]);
    assert_eq!(lines_naming(Path::new("a.rb"), text, "total"), [1, 2, 3]);
}

#[test]
fn patterns_match_by_structure() {
    let cases = [
        ("ts", "log($$$)", "// log(1)\nlog(1,\n 2);"),
        ("rust", "$A.unwrap()", "fn f() {\n a.b().unwrap(); }"),
        ("rust", "fn $F($$$) -> u8 { $$$ }", "fn f() {}\nfn g(a: u8) -> u8 { a }"),
        ("python", "cost('$5', $A)", "cost('$6', 1)\ncost('$5', 1)"),
        ("python", "print($A)", "print(1, 2)\nprint(1)"),
        ("go", "fmt.Println($A)", "package p\nfunc f() { fmt.Println(1) }"),
        ("java", "$A.equals($B)", "class A {\n boolean m() { return a.equals(b); } }"),
        ("c", "free($A)", "void f() {\n free(p); }"),
        ("c++", "delete $A", "void f() {\n delete p; }"),
        ("C#", "Log($$$)", "class C {\n void M() { Log(1, 2); } }"),
    ];
    for (language, pattern, text) in cases {
        let found =
            Pattern::new(Language::named(language).unwrap(), pattern).unwrap().find(text).unwrap();
        assert_eq!(found.iter().map(|lines| *lines.start()).collect::<Vec<_>>(), [2], "{pattern}");
    }
    for invalid in ["", "$$$", "f((", &"(".repeat(5000)] {
        assert!(Pattern::new(Language::named("js").unwrap(), invalid).is_err(), "{invalid}");
    }
}

#[test]
fn deep_nesting_is_survived() {
    let (path, text) =
        (Path::new("a.js"), format!("const a = {}b{};", "[".repeat(20_000), "]".repeat(20_000)));
    assert_eq!(outline(path, &text).symbols.len(), 1);
    assert_eq!(names_used(path, &text, &(1..=1)), ["a", "b"]);
    let twice = Pattern::new(Language::of(path).unwrap(), "$A + $A").unwrap();
    assert_eq!(twice.find(&format!("{0} + {0}", &text[10..text.len() - 1])), None);
    assert_eq!(declaration_at(path, &text, 1).map(|found| found.lines), Some(1..=1));
}
