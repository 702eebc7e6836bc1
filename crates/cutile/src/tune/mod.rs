//! Finds the fastest of a kernel's configurations by timing them.

mod config;
mod record;

pub use config::{Config, ParamValue, Trial, TrialState, best_config, space_hash};
pub use record::{Record, RecordEntry, Workspace};

use crate::bench::{BenchOptions, Measurement, do_bench, do_bench_paired};
use crate::error::{Error, Result};
use cuda_core::Stream;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

fn file_error(path: &Path, cause: impl std::fmt::Display) -> Error {
    anyhow::anyhow!("{}: {cause}", path.display()).into()
}

/// Times candidates for a [`Searcher`].
pub trait Oracle {
    /// The candidates.
    fn configs(&self) -> &[Config];
    /// Tries the candidate at `index`.
    fn measure(&mut self, index: usize) -> Trial;
    /// The time that is left, if there is a limit.
    fn budget_remaining(&self) -> Option<Duration>;
}

/// Chooses which candidates to try.
pub trait Searcher {
    /// Tries some, and gives the trials.
    fn search(&mut self, oracle: &mut dyn Oracle) -> Vec<Trial>;
}

/// Tries every candidate in order, until the time is up.
#[derive(Clone, Debug, Default)]
pub struct GridSearch(Vec<Trial>);

impl GridSearch {
    /// A search that knows nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Does not try again the candidates that were measured in `known`.
    pub fn resume(self, known: Vec<Trial>) -> Self {
        Self(known)
    }
}

impl Searcher for GridSearch {
    fn search(&mut self, oracle: &mut dyn Oracle) -> Vec<Trial> {
        let count = oracle.configs().len();
        let trial = |index| {
            let out_of_time = oracle.budget_remaining() == Some(Duration::ZERO);
            let known = measured(&self.0, &oracle.configs()[index]);
            known.or_else(|| (!out_of_time).then(|| oracle.measure(index)))
        };
        (0..count).filter_map(trial).collect()
    }
}

fn measured(trials: &[Trial], config: &Config) -> Option<Trial> {
    trials
        .iter()
        .rfind(|trial| trial.config_id == config.id && trial.median_ms().is_some())
        .cloned()
}

/// A file with one line of JSON for each measurement, so that a search can be taken up again.
struct Log {
    file: File,
    /// What the search is of. Lines of other searches are ignored.
    search: String,
    known: Vec<Trial>,
}

impl Log {
    fn open(path: &Path, search: String) -> std::io::Result<Self> {
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut lines = String::new();
        file.read_to_string(&mut lines)?;
        if !lines.is_empty() && !lines.ends_with('\n') {
            writeln!(file)?;
        }
        let trial = |line: &str| {
            let line =
                serde_json::from_str::<Value>(line).ok().filter(|line| line["search"] == search)?;
            let time = |key| line[key].as_f64().map(|ms| ms as f32);
            let reps = line["reps"].as_u64()? as usize;
            let state = TrialState::Measured {
                median_ms: time("median_ms")?,
                min_ms: time("min_ms")?,
                reps,
            };
            Some(Trial { config_id: line["config"].as_str()?.to_owned(), state })
        };
        let known = lines.lines().filter_map(trial).collect();
        Ok(Self { file, search, known })
    }

    fn add(&mut self, trial: &Trial) {
        let TrialState::Measured { median_ms, min_ms, reps } = trial.state else { return };
        let line = json!({
            "search": self.search, "config": trial.config_id,
            "median_ms": median_ms, "min_ms": min_ms, "reps": reps,
        });
        if let Err(error) = self.file.write_all(format!("{line}\n").as_bytes()) {
            eprintln!("rutile: cannot add to the tuning log: {error}");
        }
    }
}

fn trial_of(config: &Config, outcome: Result<Measurement>) -> Trial {
    let state = match outcome {
        Ok(times) => TrialState::Measured {
            median_ms: times.median_ms(),
            min_ms: times.min_ms(),
            reps: times.reps(),
        },
        Err(error) => TrialState::Invalid { reason: error.to_string() },
    };
    Trial { config_id: config.id.clone(), state }
}

struct Timer<'a> {
    configs: &'a [Config],
    time: &'a mut dyn FnMut(&Config) -> Result<Measurement>,
    deadline: Option<Instant>,
    log: Option<Log>,
}

impl Oracle for Timer<'_> {
    fn configs(&self) -> &[Config] {
        self.configs
    }

    fn measure(&mut self, index: usize) -> Trial {
        let config = &self.configs[index];
        self.log.as_ref().and_then(|log| measured(&log.known, config)).unwrap_or_else(|| {
            let trial = trial_of(config, (self.time)(config));
            if let Some(log) = &mut self.log {
                log.add(&trial);
            }
            trial
        })
    }

    fn budget_remaining(&self) -> Option<Duration> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()))
    }
}

/// What a search found.
#[derive(Clone, Debug)]
pub struct Output {
    /// Every trial. The last two are the run-off, if there was one.
    pub trials: Vec<Trial>,
    /// The winner, unless no candidate ran.
    pub best: Option<Config>,
}

type Keep = Box<dyn Fn(&Config) -> bool>;

/// The settings of a search.
pub struct Autotuner {
    /// What is being tuned.
    pub name: String,
    configs: Vec<Config>,
    filters: Vec<Keep>,
    budget: Option<Duration>,
    bench: BenchOptions,
    log: Option<PathBuf>,
}

impl Autotuner {
    /// A search with no candidates yet.
    pub fn new(name: &str) -> Self {
        let (configs, filters, budget, bench, log) = Default::default();
        Self { name: name.to_owned(), configs, filters, budget, bench, log }
    }

    /// Sets the candidates.
    pub fn configs(self, configs: Vec<Config>) -> Self {
        Self { configs, ..self }
    }

    /// Leaves out the candidates that `keep` rejects.
    pub fn prune(mut self, keep: impl Fn(&Config) -> bool + 'static) -> Self {
        self.filters.push(Box::new(keep));
        self
    }

    /// Starts no trial after this long.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Sets how each candidate is timed.
    pub fn bench(self, bench: BenchOptions) -> Self {
        Self { bench, ..self }
    }

    /// Adds each measurement to the file `path`, and does not repeat those that it has for this name
    /// and model of device.
    pub fn log(self, path: impl Into<PathBuf>) -> Self {
        Self { log: Some(path.into()), ..self }
    }

    /// Tries every candidate. `setup` prepares and checks one, and gives the work to time; if it
    /// fails, that candidate is invalid. The two fastest then run in turns, for the final choice.
    pub fn run<S, F>(self, stream: &Arc<Stream>, setup: S) -> Result<Output>
    where
        S: FnMut(&Arc<Stream>, &Config) -> Result<F>,
        F: FnMut(&Arc<Stream>) -> Result<()>,
    {
        self.run_with(GridSearch::new(), stream, setup)
    }

    /// Like [`Self::run`], but tries the candidates that `searcher` chooses.
    pub fn run_with<S, F>(
        mut self,
        mut searcher: impl Searcher,
        stream: &Arc<Stream>,
        mut setup: S,
    ) -> Result<Output>
    where
        S: FnMut(&Arc<Stream>, &Config) -> Result<F>,
        F: FnMut(&Arc<Stream>) -> Result<()>,
    {
        self.configs.retain(|config| self.filters.iter().all(|keep| keep(config)));
        let search = format!("{} on {}", self.name, stream.device().name()?);
        let open = |path| Log::open(path, search).map_err(|error| file_error(path, error));
        let mut trials = searcher.search(&mut Timer {
            configs: &self.configs,
            time: &mut |config| do_bench(stream, &self.bench, setup(stream, config)?),
            deadline: self.budget.and_then(|budget| Instant::now().checked_add(budget)),
            log: self.log.as_deref().map(open).transpose()?,
        });

        let ranking = config::ranking(&self.configs, &trials);
        let mut best = ranking.first().copied();
        if let [first, second, ..] = ranking[..] {
            let (a, b) = (setup(stream, first)?, setup(stream, second)?);
            let (a, b) = do_bench_paired(stream, &self.bench, a, b)?;
            best = Some(if b.median_ms() < a.median_ms() { second } else { first });
            trials.extend([trial_of(first, Ok(a)), trial_of(second, Ok(b))]);
        }
        Ok(Output { best: best.cloned(), trials })
    }
}
