//! What every command shares: its device, its ranks, its timers and its report.

use std::io::{self, Write};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use corpuscle::{Device, DeviceKind, Ranks};
use corpuscle_workflows::{Observer, Precision};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::observer::Terminal;
use crate::values::choice;

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// Where to compute: auto, cpu, cuda, cuda:N or emulated
    #[arg(long, global = true, default_value = "auto")]
    device: DeviceChoice,
    /// The type of positions and of the arithmetic
    #[arg(long, global = true, default_value = "auto", ignore_case = true, value_parser = choice(&[
        ("auto", None, "f32, or f64 where f32 would spoil any particle's result"),
        ("f32", Some(Precision::F32), ""),
        ("f64", Some(Precision::F64), ""),
    ]))]
    precision: std::option::Option<Precision>,
    /// Let outputs replace an earlier run's checkpoint, snapshots or trajectory
    #[arg(long, global = true)]
    overwrite: bool,
    /// The most memory to take on the device, such as 500MB or 2GiB
    #[arg(long, global = true, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Report the time of each stage
    #[arg(long, global = true)]
    timings: bool,
    /// Print the results as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

impl Common {
    pub fn on_cpu(self) -> Self {
        let device = DeviceChoice::Cpu;
        Self { device, ..self }
    }

    /// The GPU that was asked for. If none was, and there is none, the CPU.
    fn open_gpu(self, ranks: &Ranks) -> corpuscle::Result<Device> {
        match self.device {
            DeviceChoice::Cuda(Some(index)) => Device::cuda(index),
            DeviceChoice::Cuda(None) => match ranks.device()? {
                gpu if gpu.kind() == DeviceKind::Cuda => Ok(gpu),
                // This says why there is none.
                _ => Device::cuda(0),
            },
            _ => ranks.device(),
        }
    }

    /// Says which device it is, and applies the options to it.
    fn prepare(self, device: Device, ranks: &Ranks) -> Device {
        match ranks.size() {
            1 => say!("device: {device}"),
            size => say!("device: {device}, on the first of {size} ranks"),
        }
        if let (DeviceChoice::Auto, Some(advice)) = (self.device, Device::advice()) {
            say!("note: {advice}");
        }
        device.set_memory_limit(self.memory_limit.map(|limit| limit.as_u64()));
        device.set_timers(self.timings);
        device
    }
}

#[derive(Clone, Copy)]
enum DeviceChoice {
    Auto,
    Cpu,
    /// Without an index, the GPU that falls to this rank.
    Cuda(Option<usize>),
    Emulated,
}

impl FromStr for DeviceChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(None)),
            "emulated" => Ok(Self::Emulated),
            other => (other.strip_prefix("cuda:"))
                .and_then(|index| index.parse().ok())
                .map(|index| Self::Cuda(Some(index)))
                .ok_or("expected auto, cpu, cuda, cuda:N or emulated"),
        }
    }
}

pub struct Context {
    pub jobs: corpuscle_workflows::Context,
    terminal: Arc<Terminal>,
    common: Common,
    start: Instant,
    report: Map<String, Value>,
    /// Lines for people, printed instead of the report's lists.
    lines: Vec<String>,
}

impl Context {
    /// A job that `reads_first` does so while a GPU opens.
    pub fn new(common: Common, ranks: Ranks, reads_first: bool) -> Result<Self> {
        let (start, terminal) = (Instant::now(), Arc::<Terminal>::default());
        let may_be_gpu = matches!(common.device, DeviceChoice::Auto | DeviceChoice::Cuda(_));
        let mut jobs = if reads_first && cfg!(feature = "cuda") && may_be_gpu && ranks.size() == 1 {
            let own = ranks.clone();
            corpuscle_workflows::Context::opening(move || {
                Ok(common.prepare(common.open_gpu(&own)?, &own))
            })
        } else {
            let device = match common.device {
                DeviceChoice::Cpu => Device::cpu(),
                DeviceChoice::Emulated => crate::emulated_device()?,
                _ => common.open_gpu(&ranks)?,
            };
            terminal.stage("open the device", start.elapsed());
            corpuscle_workflows::Context::new(common.prepare(device, &ranks))
        };
        (jobs.ranks, jobs.observer) = (ranks, terminal.clone());
        (jobs.precision, jobs.overwrite) = (common.precision, common.overwrite);
        Ok(Self {
            jobs,
            terminal,
            common,
            start,
            report: Map::new(),
            lines: Vec::new(),
        })
    }

    pub fn report(&mut self, key: &str, value: impl Into<Value>) {
        self.report.insert(key.to_owned(), value.into());
    }

    /// Reports each field of a job's result.
    pub fn report_all(&mut self, result: impl Serialize) -> Result<()> {
        if let Value::Object(fields) = serde_json::to_value(result)? {
            self.report.extend(fields);
        }
        Ok(())
    }

    /// Reports a list, which people get as `lines`.
    pub fn report_rows(&mut self, key: &str, rows: Vec<Value>, lines: Vec<String>) {
        self.report(key, rows);
        self.lines.extend(lines);
    }

    /// The host's stages follow one another, and so add up to the wall time. The device's run during
    /// them.
    fn report_timings(&mut self) -> Result<()> {
        let device = self.jobs.device()?;
        let loading = Some(device.take_loading_time()).filter(|timing| timing.calls > 0);
        let on_device = loading.into_iter().chain(device.take_timings()?);
        let on_device =
            Vec::from_iter(on_device.map(|timing| (timing.name, timing.calls, timing.total)));
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        for (clock, heading, stages) in [
            ("host", "stages:", self.terminal.take_stages()),
            ("device", "during those, on the device:", on_device),
        ] {
            lines.extend((!stages.is_empty()).then(|| heading.to_owned()));
            for (name, calls, total) in stages {
                let ms = total.as_secs_f64() * 1e3;
                rows.push(json!({ "name": name, "clock": clock, "calls": calls, "ms": ms }));
                lines.push(format!("  {name:<24}{ms:>12.3} ms{calls:>9} calls"));
            }
        }
        self.report("wall_ms", self.start.elapsed().as_micros() as f64 / 1e3);
        self.report_rows("timings", rows, lines);
        Ok(())
    }

    /// Prints the report on standard output, once every rank has succeeded.
    pub fn finish(mut self) -> Result<()> {
        self.jobs.ranks.agree(anyhow::Ok(()))?;
        if self.jobs.ranks.rank() > 0 {
            return Ok(());
        }
        if self.common.timings {
            self.report_timings()?;
        }
        let mut out = io::stdout().lock();
        if self.common.json {
            self.report("device", self.jobs.device()?.to_string());
            self.report("ranks", self.jobs.ranks.size());
            return Ok(writeln!(out, "{}", Value::Object(self.report))?);
        }
        for (key, value) in &self.report {
            let label = key.replace('_', " ");
            match value {
                Value::Array(rows) if rows.iter().any(Value::is_object) => {}
                Value::String(text) => writeln!(out, "{label:<26}{text}")?,
                Value::Null => writeln!(out, "{label:<26}-")?,
                Value::Object(entries) => {
                    writeln!(out, "{label}")?;
                    for (key, value) in entries {
                        writeln!(out, "  {:<24}{value}", key.replace('_', " "))?;
                    }
                }
                value => writeln!(out, "{label:<26}{value}")?,
            }
        }
        Ok(self
            .lines
            .iter()
            .try_for_each(|line| writeln!(out, "{line}"))?)
    }
}
