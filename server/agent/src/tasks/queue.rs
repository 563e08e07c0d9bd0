//! The unfinished tasks: taking them in, starting them in order, and what the end of one means for the others.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use pinion_protocol::{Task, TaskSpec, TaskState, TurnResult};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::records::Record;
use super::work::Job;
use super::{MAX_UNFINISHED, Terms, graph, has_ended, without_a_turn};
use crate::conversation::Storage;
use crate::{Conversation, Engine, Error, Notification, Result};

#[derive(Default)]
pub(super) struct Live {
    /// In order of submission.
    pub entries: Vec<Entry>,
    /// The conversations that hold the proposals of unfinished families.
    pub holders: Vec<Holder>,
}

pub(super) struct Entry {
    pub record: Record,
    pub cancel: CancellationToken,
    pub conversation: Option<Arc<Conversation>>,
    pub watchers: watch::Sender<Task>,
    /// The files that other results have changed since this task's copy was made.
    pub overtaken: BTreeSet<PathBuf>,
    terms: Terms,
    waits_for: HashSet<String>,
}

pub(super) struct Holder {
    pub family: String,
    pub conversation: String,
}

impl Live {
    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.record.spec.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.record.spec.id == id)
    }

    /// Makes one family of several.
    fn unite(&mut self, families: &BTreeSet<String>, name: &str) {
        let of_entries = self.entries.iter_mut().map(|entry| &mut entry.record.family);
        let labels = of_entries.chain(self.holders.iter_mut().map(|holder| &mut holder.family));
        labels.filter(|label| families.contains(label.as_str())).for_each(|label| *label = name.into());
    }
}

impl Engine {
    pub(super) fn enqueue(self: &Arc<Self>, live: &mut Live, specs: Vec<TaskSpec>, terms: &Terms) -> Result<Vec<Task>> {
        if live.entries.len() + specs.len() > MAX_UNFINISHED {
            return Err(Error::Usage(format!("At most {MAX_UNFINISHED} tasks can be queued. Wait for some to end.")));
        }
        let earlier = self.earlier_tasks(live, &specs, terms)?;
        graph::check(&specs, |id| earlier.contains_key(id))
            .map_err(|fault| Error::Usage(format!("No task was queued: {}.", fault.message)))?;
        let owner = self.tasks.records.owner()?;
        self.tasks.records.prune();
        self.pass_on_proposals(&specs)?;
        let mut kin = self.recall_families(live, &earlier);

        let now = jiff::Timestamp::now().as_microsecond();
        let family = |place: usize| format!("{now}-{place}-{owner}");
        let record = |(place, spec): (usize, &TaskSpec)| Record {
            spec: spec.clone(),
            details: terms.details.clone(),
            family: family(place),
            owner: owner.clone(),
            order: (now, place),
            state: TaskState::Queued,
            conversation: None,
            result: None,
        };
        let records: Vec<Record> = specs.iter().enumerate().map(record).collect();
        records.iter().try_for_each(|record| self.tasks.records.save(record))?;
        let tasks = records.iter().map(Record::task).collect();
        let has_to_end = |need: &&String| earlier.get(*need).is_none_or(|record| !has_ended(record.state));
        for record in records {
            self.notifier.send(&Notification::Task(Box::new(record.task())));
            live.entries.push(Entry {
                waits_for: graph::needs(&record.spec).filter(has_to_end).cloned().collect(),
                watchers: watch::channel(record.task()).0,
                cancel: self.closing.child_token(),
                conversation: None,
                overtaken: BTreeSet::new(),
                terms: terms.clone(),
                record,
            });
        }
        let groups = if terms.one_proposal { vec![(0..specs.len()).collect()] } else { graph::families(&specs) };
        for places in groups {
            let needs = places.iter().flat_map(|&place| graph::needs(&specs[place])).chain(&terms.goes_on_from);
            let family_of = |id: &String| {
                let ended = || kin.iter().find(|record| record.spec.id == *id);
                Some(live.get(id).map(|entry| &entry.record).or_else(ended)?.family.clone())
            };
            let mut families: BTreeSet<String> = needs.filter_map(family_of).collect();
            families.extend(places.iter().map(|&place| family(place)));
            // The oldest name, so that a family that only grows keeps its records as they are.
            let Some(name) = families.first().cloned() else { continue };
            live.unite(&families, &name);
            for record in kin.iter_mut().filter(|record| record.family != name && families.contains(&record.family)) {
                record.family.clone_from(&name);
                if live.get(&record.spec.id).is_none() {
                    self.store_task(record);
                }
            }
        }
        self.advance(live);
        Ok(tasks)
    }

    /// The tasks outside `specs` that they depend on. Fails if one of those can't be counted on, or an id is in use.
    fn earlier_tasks(&self, live: &Live, specs: &[TaskSpec], terms: &Terms) -> Result<HashMap<String, Record>> {
        let ids: HashSet<&String> = specs.iter().map(|spec| &spec.id).collect();
        for id in &ids {
            if live.get(id).is_some() || self.tasks.records.find(id)?.is_some_and(|record| !has_ended(record.state)) {
                return Err(Error::Usage(format!("Task {id:?} is queued or running. Wait for it, or use another id.")));
            }
        }
        let mut earlier = HashMap::new();
        for need in specs.iter().flat_map(graph::needs).chain(&terms.goes_on_from).filter(|need| !ids.contains(need)) {
            let record = match live.get(need) {
                Some(entry) => Some(entry.record.clone()),
                None => match self.tasks.records.find(need)? {
                    Some(record) if record.state != TaskState::Done => {
                        return Err(Error::Usage(format!("Task {need:?} is needed, but is not done. Run it first.")));
                    }
                    record => record,
                },
            };
            earlier.extend(record.map(|record| (need.clone(), record)));
        }
        Ok(earlier)
    }

    /// Gives the ended members of the families that new tasks join, and notes which of them hold proposals.
    fn recall_families(&self, live: &mut Live, earlier: &HashMap<String, Record>) -> Vec<Record> {
        let families: HashSet<&String> = earlier.values().map(|record| &record.family).collect();
        let mut kin = if families.is_empty() { Vec::new() } else { self.tasks.records.all() };
        kin.retain(|record| record.state == TaskState::Done && families.contains(&record.family));
        for record in &kin {
            let Some(conversation) = record.under_review().cloned() else { continue };
            if !live.holders.iter().any(|holder| holder.conversation == conversation) {
                live.holders.push(Holder { family: record.family.clone(), conversation });
            }
        }
        kin
    }

    /// Starts as many tasks as may run.
    fn advance(self: &Arc<Self>, live: &mut Live) {
        if self.closing.is_cancelled() {
            for mut entry in live.entries.extract_if(.., |entry| entry.record.state == TaskState::Queued) {
                // With its owner gone, the record says the same.
                entry.record.state = TaskState::Interrupted;
                self.announce_task(&entry);
            }
            return;
        }
        let running = live.entries.iter().filter(|entry| entry.record.state != TaskState::Queued).count();
        for _ in running..self.config.current().performance.max_concurrency {
            let ready =
                live.entries.iter_mut().filter(|it| it.record.state == TaskState::Queued && it.waits_for.is_empty());
            let Some(entry) = ready.min_by_key(|entry| Reverse(entry.record.spec.priority.unwrap_or(0))) else { break };
            let conversation = self.conversations.begin(Storage::Unlisted);
            (entry.record.state, entry.record.conversation) = (TaskState::Running, Some(conversation.id().into()));
            entry.conversation = Some(conversation.clone());
            self.publish_task(entry);
            let job = Job {
                engine: self.clone(),
                spec: entry.record.spec.clone(),
                mode: entry.terms.mode.unwrap_or(self.config.current().approve),
                terms: entry.terms.clone(),
                cancel: entry.cancel.clone(),
                conversation,
            };
            self.turns.spawn(job.run());
        }
    }

    /// Says whether a running task waits for an answer.
    pub(super) fn set_task_waiting(&self, id: &str, is_waiting: bool) {
        let mut live = self.tasks.live.lock();
        if let Some(entry) = live.get_mut(id) {
            entry.record.state = if is_waiting { TaskState::NeedsApproval } else { TaskState::Running };
            self.announce_task(entry);
        }
    }

    /// Ends a task, skips the tasks that can't do without it, and starts the next.
    pub(super) fn end_task(self: &Arc<Self>, live: &mut Live, id: &str, state: TaskState, result: Option<TurnResult>) {
        let mut endings = vec![(id.to_owned(), state, result)];
        while let Some((id, state, result)) = endings.pop() {
            let Some(place) = live.entries.iter().position(|entry| entry.record.spec.id == id) else { continue };
            let mut entry = live.entries.remove(place);
            (entry.record.state, entry.record.result) = (state, result);
            // A conversation with no message is never stored.
            if entry.conversation.as_ref().is_some_and(|it| it.read(|transcript| transcript.messages.is_empty())) {
                entry.record.conversation = None;
            }
            self.publish_task(&entry);
            for other in live.entries.iter_mut().filter(|_| state != TaskState::Interrupted) {
                if other.waits_for.remove(&id) && state != TaskState::Done {
                    let why = without_a_turn(format!("It depends on task {id:?}, which did not succeed."));
                    endings.push((other.record.spec.id.clone(), TaskState::Skipped, Some(why)));
                }
            }
        }
        let Live { entries, holders } = &mut *live;
        holders.retain(|holder| entries.iter().any(|entry| entry.record.family == holder.family));
        self.advance(live);
    }

    fn publish_task(&self, entry: &Entry) {
        self.store_task(&entry.record);
        self.announce_task(entry);
    }

    /// A record that can't be stored doesn't stop the work, whose own storage fails with a message if the disk is full.
    pub(super) fn store_task(&self, record: &Record) {
        if let Err(error) = self.tasks.records.save(record) {
            tracing::warn!("{error}");
        }
    }

    fn announce_task(&self, entry: &Entry) {
        entry.watchers.send_replace(entry.record.task());
        self.notifier.send(&Notification::Task(Box::new(entry.record.task())));
    }
}
