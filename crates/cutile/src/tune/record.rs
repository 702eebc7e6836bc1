//! The winners of searches, kept in a file beside the code.

use super::{Config, file_error};
use crate::error::{Error, Result};
use serde_json::{Value, json};
use std::path::Path;
use std::time::SystemTime;

const SCHEMA: u32 = 1;

/// What a [`Record`] has to have been made for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Workspace {
    /// The kernel's name.
    pub kernel: String,
    /// Its module's `_SOURCE_HASH`.
    pub source_hash: String,
    /// The architecture, such as `sm_90`.
    pub arch: String,
    /// What stands for the compiler.
    pub tileiras_fingerprint: String,
    /// The [`space_hash`](super::space_hash) of the candidates.
    pub space_hash: Option<String>,
}

/// The winner for one class of inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordEntry {
    /// The name of that class.
    pub bucket: String,
    /// The winner.
    pub config: Config,
    /// Its median time.
    pub median_ms: f32,
    /// The number of its runs.
    pub samples: usize,
    /// The key of its kernel in the disk cache.
    pub l2_key: Option<String>,
}

/// The winners for one kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The version of the file's format.
    pub schema: u32,
    /// See [`Workspace::kernel`].
    pub kernel: String,
    /// See [`Workspace::source_hash`].
    pub source_hash: String,
    /// See [`Workspace::arch`].
    pub arch: String,
    /// See [`Workspace::tileiras_fingerprint`].
    pub tileiras_fingerprint: String,
    /// See [`Workspace::space_hash`].
    pub space_hash: Option<String>,
    /// When the record was made.
    pub created_unix_secs: u64,
    /// The winners.
    pub entries: Vec<RecordEntry>,
}

fn text(object: &Value, key: &str) -> Option<String> {
    object[key].as_str().map(str::to_owned)
}

impl Record {
    /// A record with no winners yet.
    pub fn new(workspace: &Workspace) -> Self {
        let Workspace { kernel, source_hash, arch, tileiras_fingerprint, space_hash } =
            workspace.clone();
        let created_unix_secs = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs());
        let (schema, entries) = (SCHEMA, Vec::new());
        Self {
            schema,
            kernel,
            source_hash,
            arch,
            tileiras_fingerprint,
            space_hash,
            created_unix_secs,
            entries,
        }
    }

    /// Adds a winner, in place of its bucket's earlier one.
    pub fn insert(&mut self, entry: RecordEntry) {
        self.entries.retain(|earlier| earlier.bucket != entry.bucket);
        self.entries.push(entry);
    }

    /// The winner of `bucket`.
    pub fn get(&self, bucket: &str) -> Option<&RecordEntry> {
        self.entries.iter().find(|entry| entry.bucket == bucket)
    }

    /// Replaces the file `path` in one step.
    pub fn save(&self, path: &Path) -> Result<()> {
        let entry = |entry: &RecordEntry| {
            json!({
                "bucket": entry.bucket, "config": entry.config.to_json(), "median_ms": entry.median_ms,
                "samples": entry.samples, "l2_key": entry.l2_key,
            })
        };
        let record = json!({
            "schema": self.schema, "kernel": self.kernel, "source_hash": self.source_hash,
            "arch": self.arch, "compiler": self.tileiras_fingerprint, "space_hash": self.space_hash,
            "created_unix_secs": self.created_unix_secs,
            "entries": self.entries.iter().map(entry).collect::<Value>(),
        });
        let partial = path.with_extension(format!("{}.partial", std::process::id()));
        std::fs::write(&partial, format!("{record:#}\n"))
            .and_then(|()| std::fs::rename(&partial, path))
            .map_err(|error| file_error(path, error))
    }

    fn from_json(record: &Value) -> Option<Self> {
        let entry = |entry: &Value| {
            Some(RecordEntry {
                bucket: text(entry, "bucket")?,
                config: Config::from_json(&entry["config"])?,
                median_ms: entry["median_ms"].as_f64()? as f32,
                samples: entry["samples"].as_u64()? as usize,
                l2_key: text(entry, "l2_key"),
            })
        };
        Some(Self {
            schema: (record["schema"] == SCHEMA).then_some(SCHEMA)?,
            kernel: text(record, "kernel")?,
            source_hash: text(record, "source_hash")?,
            arch: text(record, "arch")?,
            tileiras_fingerprint: text(record, "compiler")?,
            space_hash: text(record, "space_hash"),
            created_unix_secs: record["created_unix_secs"].as_u64()?,
            entries: record["entries"].as_array()?.iter().map(entry).collect::<Option<_>>()?,
        })
    }

    /// Reads the file `path`.
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| file_error(path, error))?;
        let record = serde_json::from_slice(&bytes).map_err(|error| file_error(path, error))?;
        Self::from_json(&record)
            .ok_or_else(|| file_error(path, "not a tuning record of schema 1; re-tune"))
    }

    /// Reads the file `path`, and refuses it if it was made for other code or another device, or if
    /// `current_key` gives a winner another key. Also gives warnings, for a changed compiler or set
    /// of candidates; a changed compiler changes every key, so they are not compared then.
    pub fn load_verified(
        path: &Path,
        workspace: &Workspace,
        mut current_key: impl FnMut(&RecordEntry) -> Result<Option<String>, Error>,
    ) -> Result<(Self, Vec<String>)> {
        let record = Self::load(path)?;
        let stale = |what: &str, was: &str, is: &str| {
            Err(file_error(path, format!("the {what} was {was}, and is now {is}; re-tune")))
        };
        for (what, was, is) in [
            ("kernel", &record.kernel, &workspace.kernel),
            ("source hash", &record.source_hash, &workspace.source_hash),
            ("architecture", &record.arch, &workspace.arch),
        ] {
            if was != is {
                return stale(what, was, is);
            }
        }
        let mut warnings = Vec::new();
        if record.space_hash != workspace.space_hash {
            warnings.push("the candidates have changed since the record was made".to_owned());
        }
        if record.tileiras_fingerprint != workspace.tileiras_fingerprint {
            warnings.push("the compiler has changed since the record was made".to_owned());
            return Ok((record, warnings));
        }
        for entry in &record.entries {
            if let Some(was) = &entry.l2_key
                && let Some(is) = current_key(entry)?.filter(|is| is != was)
            {
                return stale(&format!("l2 key for bucket {:?}", entry.bucket), was, &is);
            }
        }
        Ok((record, warnings))
    }
}
