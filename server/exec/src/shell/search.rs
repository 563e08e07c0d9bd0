//! `grep`, `rg` and `find`, which reach every file under a folder.

use std::path::PathBuf;

use super::arg::Arg;
use super::call::{Call, UNKNOWN, WRITES_OR_RUNS};
use super::judge::Judge;
use super::judgement::Use;
use super::options::{Options, is_listed};
use super::readers::Operands;
use super::tree::Tree;

const GREP_VALUED: &str = "-e -f -m -A -B -C -d -D --regexp --file --max-count --after-context --before-context --context \
    --include --exclude --exclude-dir --exclude-from --directories --devices --label --binary-files";
const RG_VALUED: &str = "-e -f -m -A -B -C -g -t -T -r -j -M -d -E --regexp --file --max-count --after-context \
    --before-context --context --glob --iglob --type --type-not --type-add --replace --threads --max-columns --max-depth \
    --encoding --color --colors --sort --sortr --max-filesize --ignore-file --engine";
const FIND_VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -regextype -lname -type -xtype \
    -maxdepth -mindepth -size -mtime -mmin -atime -amin -ctime -cmin -newermt -perm -user -group -links -inum -printf";
const FIND_PLAIN: &str = "-print -print0 -ls -prune -quit -empty -depth -xdev -mount -readable -writable -executable -true \
    -false -daystart -not ! ( ) , -o -or -a -and";

impl Judge {
    pub fn search(&mut self, call: &mut Call<'_>) -> bool {
        match call.name {
            "grep" | "egrep" | "fgrep" => self.grep(call),
            "rg" => self.ripgrep(call),
            "find" => self.find(call),
            _ => return false,
        }
        true
    }

    fn grep(&mut self, call: &mut Call<'_>) {
        let options = Options::parse(call.args, GREP_VALUED);
        self.check_flags(&options, "", call);
        // An abbreviated flag takes its value from the next word, which would pass for the pattern
        // here.
        if let Some(flag) =
            options.flags.iter().find(|flag| flag.value.is_none() && is_abbreviated(&flag.name))
        {
            call.mark_unsafe(&flag.word, WRITES_OR_RUNS);
        }
        self.found.reshapes_lines |= options.has("-o --only-matching");
        let known = |list| {
            let exact = options.flags.iter().filter(|flag| flag.name == list);
            exact
                .filter_map(|flag| Some(flag.value.as_ref()?.known()?.to_owned()))
                .collect::<Vec<_>>()
        };
        // With both kinds of filter, their order decides.
        let include = known("--include");
        let exclude = known("--exclude");
        let is_mixed = !include.is_empty() && !exclude.is_empty();
        let tree = if options.has("-r -R -d --recursive --dereference-recursive --directories") {
            Some(Tree {
                include: if is_mixed { Vec::new() } else { include },
                exclude: if is_mixed { Vec::new() } else { exclude },
                exclude_dirs: known("--exclude-dir"),
                follows_links: options.has("-R -S --dereference-recursive"),
                ..Tree::default()
            })
        } else {
            None
        };
        let lists_names = options.has_exactly("-l --files-with-matches") && !options.has("--label");
        let pattern_files: Vec<Arg> = options
            .flags
            .iter()
            .filter(|flag| {
                is_listed(&flag.name, "-f --file --exclude-from") || is_abbreviated(&flag.name)
            })
            .filter_map(|flag| flag.value.clone())
            .collect();
        self.operands(&pattern_files, Operands::Read, call);
        self.searched_paths(
            &options,
            options.has("-e -f --regexp --file"),
            tree,
            lists_names,
            call,
        );
        if options.operands.len() == 1 && options.has_only("-v -i -E -F -w") {
            call.names = call.state.piped_names.clone();
        }
    }

    fn ripgrep(&mut self, call: &mut Call<'_>) {
        let options = Options::parse(call.args, RG_VALUED);
        self.check_flags(&options, "--pre --hostname-bin -z --search-zip", call);
        self.found.reshapes_lines |=
            options.has("-o -r -M -E --only-matching --replace --max-columns --json --encoding");
        if let Some(names) = options.operands.iter().find(|arg| matches!(arg, Arg::Names(..))) {
            call.mark_unsafe(names.text(), UNKNOWN);
        }
        let pattern_files: Vec<Arg> = options.values("-f --file --ignore-file").cloned().collect();
        self.operands(&pattern_files, Operands::Read, call);
        // A glob brings back files that are ignored.
        let unrestricted = options.flags.iter().any(|flag| flag.name.starts_with("--no-ignore"))
            || options.has("-u --unrestricted -g --glob --iglob --ignore-file");
        let globs: Vec<&str> = options.values("-g --glob").map(Arg::text).collect();
        let are_simple = !options.has("--iglob --glob-case-insensitive")
            && globs.iter().all(|glob| glob.starts_with("*.") && !glob.contains('/'));
        let tree = Tree {
            include: if are_simple {
                globs.into_iter().map(str::to_owned).collect()
            } else {
                Vec::new()
            },
            obeys_ignore_files: !unrestricted,
            skips_hidden: !unrestricted && !options.has("-. --hidden -t --type"),
            follows_links: options.has("-L --follow"),
            ..Tree::default()
        };
        if options.has_exactly("--files") {
            self.operands(&options.operands, Operands::Listed, call);
            call.names = Some(self.trees_from(&options.operands, &tree, call));
        } else if options.operands.len() > 1
            || !call.state.is_piped
            || options.has("-e -f --regexp --file")
        {
            let lists_names = options.has_exactly("-l --files-with-matches")
                && options.has_only("-l --files-with-matches -i -w -F -g -t -0");
            self.searched_paths(
                &options,
                options.has("-e -f --regexp --file"),
                Some(tree),
                lists_names,
                call,
            );
        } else {
            self.searched_paths(&options, false, None, false, call);
        }
    }

    /// `tree` says how folders are walked, if they are.
    fn searched_paths(
        &mut self,
        options: &Options,
        has_pattern: bool,
        tree: Option<Tree>,
        lists_names: bool,
        call: &mut Call<'_>,
    ) {
        let (pattern, paths) =
            options.operands.split_at(usize::from(!has_pattern).min(options.operands.len()));
        if let [unknown @ (Arg::Unknown(_) | Arg::Names(..))] = pattern {
            call.mark_unsafe(unknown.text(), UNKNOWN);
        }
        self.operands(paths, Operands::Read, call);
        let Some(tree) = tree else { return };
        let mut trees = self.trees_from(paths, &tree, call);
        for path in paths {
            if let Arg::Names(_, named) = path {
                // A name may be a folder's, and then no filter on names holds for what is under it.
                trees.extend(self.trees_at(named.iter().map(|named| named.root.clone()), &tree));
            }
        }
        self.found.uses.extend(trees.iter().cloned().map(Use::Search));
        call.names = if lists_names { Some(trees) } else { None };
    }

    fn find(&mut self, call: &mut Call<'_>) {
        let is_path = |arg: &&Arg| !arg.text().starts_with('-') && !is_listed(arg.text(), "! (");
        let (paths, expression) = call.args.split_at(call.args.iter().take_while(is_path).count());
        self.operands(paths, Operands::Listed, call);
        if let Some(unknown) = call.args.iter().find(|arg| arg.known().is_none()) {
            call.mark_unsafe(unknown.text(), UNKNOWN);
        }
        let mut tree = Tree { follows_links: true, ..Tree::default() };
        // A test narrows the files only while it must hold, and only before the first action.
        let mut narrows = !expression.iter().any(|arg| is_listed(arg.text(), "-o -or , ("));
        let mut prints_names = true;
        let mut is_negated = false;
        let mut rest = expression;
        while let [word, after @ ..] = rest {
            let word = word.text();
            let value = after.first().map_or("", Arg::text);
            rest = after;
            match word {
                "-name" if narrows && !is_negated && !value.contains(['[', '{', '\\']) => {
                    tree.include = vec![value.into()]
                }
                "-type" if narrows && !is_negated && value == "f" => tree.follows_links = false,
                "-print" | "-print0" => narrows = false,
                "-printf" | "-ls" => prints_names = false,
                "-exec" => {
                    let length = after.iter().enumerate().position(|(index, arg)| {
                        arg.text() == ";"
                            || (arg.text() == "+" && index > 0 && after[index - 1].text() == "{}")
                    });
                    let (inner, after) = after.split_at(length.unwrap_or(after.len()));
                    let names = self.trees_from(paths, &tree, call);
                    self.run_on_names(inner, "{}", Some(names), call.state);
                    rest = after.get(1..).unwrap_or_default();
                    prints_names = false;
                }
                "-newer" => {
                    self.operands(after.get(..1).unwrap_or_default(), Operands::Listed, call);
                    rest = after.get(1..).unwrap_or_default();
                }
                _ if is_listed(word, FIND_VALUED) || is_listed(word, FIND_PLAIN) => {}
                _ => call.mark_unsafe(word, WRITES_OR_RUNS),
            }
            if is_listed(word, FIND_VALUED) {
                rest = after.get(1..).unwrap_or_default();
            }
            is_negated = is_listed(word, "! -not");
        }
        if prints_names {
            call.names = Some(self.trees_from(paths, &tree, call));
        }
    }

    /// A tree for each path, or for the current folder when there is none.
    fn trees_from(&mut self, paths: &[Arg], tree: &Tree, call: &mut Call<'_>) -> Vec<Tree> {
        if self.budget.is_spent() {
            return Vec::new();
        }
        let here = [Arg::Known(".".into())];
        let paths = if paths.is_empty() { &here } else { paths };
        let roots = paths
            .iter()
            .filter(|path| !matches!(path, Arg::Names(..)))
            .filter_map(|path| call.path(path));
        self.trees_at(roots, tree)
    }

    /// A copy of `tree` at each root, as far as the budget goes.
    fn trees_at(&mut self, roots: impl Iterator<Item = PathBuf>, tree: &Tree) -> Vec<Tree> {
        let trees = roots.map(|root| Tree { root, ..tree.clone() });
        trees.take_while(|tree| self.budget.spend(tree.cost())).collect()
    }
}

fn is_abbreviated(flag: &str) -> bool {
    flag.starts_with("--")
        && !is_listed(flag, GREP_VALUED)
        && GREP_VALUED.split_ascii_whitespace().any(|name| name.starts_with(flag))
}
