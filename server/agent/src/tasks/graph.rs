//! Tasks as a graph: checking it, and finding the parts that belong together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use pinion_protocol::TaskSpec;

use super::MAX_UNFINISHED;
use pinion_config::spelling::likely_meant;

const MAX_ID_BYTES: usize = 200;

/// What is wrong with one key of one task.
pub(super) struct Fault {
    pub task: usize,
    pub key: &'static str,
    pub message: String,
}

pub(super) fn needs(spec: &TaskSpec) -> impl Iterator<Item = &String> {
    spec.depends_on.iter().flatten()
}

/// `is_earlier` says whether an id that is not among `specs` may be depended on.
pub(super) fn check(specs: &[TaskSpec], is_earlier: impl Fn(&str) -> bool) -> Result<(), Fault> {
    let places = places(specs);
    for (task, spec) in specs.iter().enumerate() {
        let id = &spec.id;
        let unknown =
            needs(spec).find(|need| !places.contains_key(need.as_str()) && !is_earlier(need));
        let (key, message) = if task >= MAX_UNFINISHED {
            (
                "id",
                format!(
                    "at most {MAX_UNFINISHED} tasks can be queued; split them into several runs"
                ),
            )
        } else if id.trim().is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
            ("id", format!("an id is one line of 1 to {MAX_ID_BYTES} bytes"))
        } else if places.get(id.as_str()) != Some(&task) {
            ("id", format!("two tasks have the id {id:?}; give each its own"))
        } else if spec.prompt.trim().is_empty() {
            ("prompt", format!("task {id:?} has an empty prompt; say what it should do"))
        } else if spec.timeout == Some(0) {
            ("timeout", "expected a number of milliseconds above 0".into())
        } else if let Some(unknown) = unknown {
            let others = specs.iter().map(|other| other.id.as_str()).filter(|other| other != id);
            let guess = likely_meant(unknown, others)
                .map(|near| format!("; the nearest known one is {near:?}"));
            (
                "dependsOn",
                format!(
                    "task {id:?} depends on the unknown id {unknown:?}{}",
                    guess.unwrap_or_default()
                ),
            )
        } else {
            continue;
        };
        return Err(Fault { task, key, message });
    }
    let cycle = cycle(&edges(specs));
    let Some(&task) = cycle.first() else { return Ok(()) };
    let ids: Vec<&str> =
        cycle.iter().chain([&task]).map(|&place| specs[place].id.as_str()).collect();
    let message = format!("the tasks form a cycle ({}); take one dependency out", ids.join(" -> "));
    Err(Fault { task, key: "dependsOn", message })
}

/// The place of the first task with each id.
fn places(specs: &[TaskSpec]) -> HashMap<&str, usize> {
    specs.iter().enumerate().rev().map(|(place, spec)| (spec.id.as_str(), place)).collect()
}

/// For each task, the places of those that it depends on.
fn edges(specs: &[TaskSpec]) -> Vec<Vec<usize>> {
    let places = places(specs);
    specs
        .iter()
        .map(|spec| needs(spec).filter_map(|need| places.get(need.as_str()).copied()).collect())
        .collect()
}

/// Empty if there is none.
fn cycle(edges: &[Vec<usize>]) -> Vec<usize> {
    let mut is_clear = vec![false; edges.len()];
    for start in 0..edges.len() {
        let mut path = vec![start];
        while let Some(&task) = path.last() {
            let Some(&next) = edges[task].iter().find(|&&next| !is_clear[next]) else {
                is_clear[task] = true;
                path.pop();
                continue;
            };
            match path.iter().position(|&earlier| earlier == next) {
                Some(first) => return path.split_off(first),
                None => path.push(next),
            }
        }
    }
    Vec::new()
}

/// The places of the tasks, in groups that are linked by dependencies.
pub(super) fn families(specs: &[TaskSpec]) -> Vec<Vec<usize>> {
    let mut labels: Vec<usize> = (0..specs.len()).collect();
    for (task, needed) in edges(specs).into_iter().enumerate() {
        for need in needed {
            let kept = labels[task].min(labels[need]);
            let merged = labels[task].max(labels[need]);
            if kept != merged {
                labels.iter_mut().filter(|label| **label == merged).for_each(|label| *label = kept);
            }
        }
    }
    let mut families = BTreeMap::<usize, Vec<usize>>::new();
    for (task, label) in labels.into_iter().enumerate() {
        families.entry(label).or_default().push(task);
    }
    families.into_values().collect()
}

/// The tasks of part `number` of `count`, counting from 1. Families stay whole, and the parts come
/// out near in size.
pub fn shard(specs: &[TaskSpec], number: usize, count: usize) -> Vec<TaskSpec> {
    let mut families = families(specs);
    families.sort_by_key(|family| Reverse(family.len()));
    let mut parts = vec![Vec::new(); count.min(families.len())];
    for family in families {
        if let Some(smallest) = parts.iter_mut().min_by_key(|part| part.len()) {
            smallest.extend(family);
        }
    }
    let mut part = parts.into_iter().nth(number.saturating_sub(1)).unwrap_or_default();
    part.sort_unstable();
    part.into_iter().map(|task: usize| specs[task].clone()).collect()
}
