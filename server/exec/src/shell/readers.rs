//! The everyday programs that only read, and the flags with which they do more.

use super::arg::Arg;
use super::call::{Call, UNKNOWN, WRITES_OR_RUNS};
use super::judge::Judge;
use super::judgement::Use;
use super::options::{Options, is_listed};
use super::programs;
use super::tree::Tree;

#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// They are not paths.
    Text,
    /// Paths of which only names and sizes are shown.
    Listed,
    /// Files whose contents may be shown.
    Read,
}

struct Reader {
    names: &'static str,
    operands: Operands,
    /// Flags that take a value which is no path. The value of any other flag is judged as an
    /// operand.
    valued: &'static str,
    forbidden: &'static str,
}

const fn reader(
    names: &'static str,
    operands: Operands,
    valued: &'static str,
    forbidden: &'static str,
) -> Reader {
    Reader { names, operands, valued, forbidden }
}

const READERS: &[Reader] = &[
    reader(
        "echo true false : pwd whoami id groups uname arch nproc uptime sleep exit",
        Operands::Text,
        "",
        "",
    ),
    reader(
        "basename dirname seq expr tr which type yes locale getconf free",
        Operands::Text,
        "",
        "",
    ),
    reader("printf", Operands::Text, "", "-v"),
    reader("date", Operands::Text, "-d --date -I -v", "-s --set -f --file -r --reference"),
    reader("ls", Operands::Listed, "--ignore --hide", "-L --dereference"),
    reader("stat", Operands::Listed, "-c --format --printf", ""),
    reader("realpath readlink df", Operands::Listed, "", ""),
    reader(
        "du",
        Operands::Listed,
        "-d --max-depth --exclude",
        "--files0-from -X --exclude-from -L --dereference",
    ),
    reader(
        "tree",
        Operands::Listed,
        "",
        "-o -R -l -H --fromfile --fromtabfile --gitfile --infofile --hintro --houtro",
    ),
    reader("wc", Operands::Listed, "", "--files0-from"),
    reader(
        "file",
        Operands::Read,
        "",
        "-C --compile -f --files-from -m --magic-file -z -Z --uncompress",
    ),
    reader("cat tac nl rev fold fmt expand unexpand comm cmp od strings", Operands::Read, "", ""),
    reader("head tail", Operands::Read, "-n -c --lines --bytes", ""),
    reader("hexdump", Operands::Read, "-e -n -s", "-f --format-file"),
    reader("base64", Operands::Read, "-w", "-o --output -i --input"),
    reader(
        "md5sum sha1sum sha256sum sha512sum shasum cksum b2sum",
        Operands::Read,
        "",
        "-c --check",
    ),
    reader("cut", Operands::Read, "-d -f -c -b --delimiter --output-delimiter", ""),
    reader("paste", Operands::Read, "-d --delimiters", ""),
    reader("join", Operands::Read, "-t", ""),
    reader("column", Operands::Read, "-s", ""),
    reader(
        "sort",
        Operands::Read,
        "-t -k -S",
        "-o --output -T --temporary-directory --compress-program --files0-from --random-source",
    ),
    reader("uniq", Operands::Read, "-f -s -w", ""),
    reader("xxd", Operands::Read, "-l -s -c -g", "-r"),
    reader(
        "diff",
        Operands::Read,
        "-U -C -x -I --exclude --label",
        "-l --paginate -X --exclude-from --from-file --to-file",
    ),
];

/// Programs that print no line that they read, or each line whole.
const KEEP_LINES: &str = "echo true false : pwd ls stat wc cat nl tac head tail sort uniq diff";

impl Judge {
    pub fn reader(&mut self, call: &mut Call<'_>) -> bool {
        let texts: Vec<&str> = call.args.iter().map(Arg::text).collect();
        let all_known = call.args.iter().all(|arg| arg.known().is_some());
        match (call.name, &texts[..]) {
            ("test" | "[", _) => self.test_operands(call),
            ("command", ["-v" | "-V", ..]) | ("hostname", []) | ("tee", [] | ["/dev/null"]) => {}
            ("printenv", [name])
                if all_known && !name.starts_with('-') && !programs::is_secret_name(name) => {}
            ("set", [_, ..])
                if texts.iter().all(|word| {
                    is_listed(word, "-e -u -x -eu -ex -eux -o -eo -euo -euxo pipefail")
                }) => {}
            (name, [flag]) if programs::prints_version(name, flag) => {}
            (name, _) => match READERS.iter().find(|reader| is_listed(name, reader.names)) {
                Some(reader) => self.listed_reader(reader, call),
                None => return false,
            },
        }
        true
    }

    fn listed_reader(&mut self, reader: &Reader, call: &mut Call<'_>) {
        // `printf` takes what follows its first operand as text.
        let parse = if call.name == "printf" { Options::parse_leading } else { Options::parse };
        let options = parse(call.args, reader.valued);
        self.check_flags(&options, reader.forbidden, call);
        self.found.reshapes_lines |= !is_listed(call.name, KEEP_LINES)
            || (is_listed(call.name, "head tail diff")
                && options.has("-c --bytes -y --side-by-side"));
        let passes_names = is_listed(call.name, "head tail sort")
            && !options.has("-c --bytes --debug -v --verbose");
        if passes_names && options.operands.is_empty() {
            call.names = call.state.piped_names.clone();
        }
        // A name that arrives later could be a flag, or the file to write to.
        let needs_known_operands = is_listed(call.name, "sort uniq xxd tree file base64 date diff");

        match (call.name, &options.operands[..]) {
            ("uniq" | "xxd", [_, output, ..]) => {
                call.mark_unsafe(output.text(), "is written to");
                self.found.uses.extend(call.path(output).map(Use::Change));
            }
            ("date", [time, ..]) if !time.text().starts_with('+') => {
                call.mark_unsafe(time.text(), "would set the clock")
            }
            ("printf", [format @ (Arg::Unknown(_) | Arg::Names(..)), ..]) => {
                call.mark_unsafe(format.text(), UNKNOWN)
            }
            _ if needs_known_operands => {
                if let Some(arg) = options.operands.iter().find(|arg| arg.known().is_none()) {
                    call.mark_unsafe(arg.text(), UNKNOWN);
                }
            }
            _ => {}
        }
        if call.name == "sort" {
            let outputs = Options::parse(call.args, "-t -k -S -o --output");
            self.found.uses.extend(
                outputs.values("-o --output").filter_map(|arg| call.path(arg)).map(Use::Change),
            );
        }
        self.operands(&options.operands, reader.operands, call);
        if call.name == "diff" {
            let dirs = options
                .operands
                .iter()
                .filter_map(|arg| call.path(arg))
                .filter(|path| path.is_dir());
            self.found.uses.extend(
                dirs.map(|dir| Use::Search(Tree { follows_links: true, ..Tree::all_of(dir) })),
            );
        }
    }

    pub fn check_flags(&mut self, options: &Options, forbidden: &str, call: &mut Call<'_>) {
        if let Some(flag) = options.find(forbidden) {
            call.mark_unsafe(&flag.word, WRITES_OR_RUNS);
        }
        if let Some(value) = options.unknown_value() {
            call.mark_unsafe(value.text(), UNKNOWN);
        }
    }

    pub fn operands(&mut self, operands: &[Arg], kind: Operands, call: &mut Call<'_>) {
        for operand in operands {
            match (kind, operand) {
                (Operands::Text, _) | (Operands::Listed, Arg::Names(..)) => {}
                (Operands::Read, Arg::Names(_, trees)) => {
                    self.found.uses.extend(trees.iter().cloned().map(Use::Search))
                }
                (Operands::Listed, _) => self.found.uses.extend(call.path(operand).map(Use::List)),
                (Operands::Read, _) => self.found.uses.extend(call.path(operand).map(Use::Read)),
            }
        }
    }

    fn test_operands(&mut self, call: &mut Call<'_>) {
        let args = call.args;
        for (index, arg) in args.iter().enumerate() {
            let before = index.checked_sub(1).map_or("", |before| args[before].text());
            let is_quoted = arg.text().starts_with('"') && arg.text().ends_with('"');
            // `-v` evaluates an array index, and an unquoted unknown word may turn into that.
            if is_listed(arg.text(), "-v -R")
                || (arg.known().is_none()
                    && (!is_quoted || index + 2 == args.len() && before != "="))
            {
                call.mark_unsafe(arg.text(), UNKNOWN);
            } else if is_listed(before, "-e -f -d -r -w -x -s -L -h -p -S -b -c -nt -ot -ef") {
                self.found.uses.extend(call.path(arg).map(Use::List));
            }
        }
    }
}
