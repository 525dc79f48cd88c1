//! One running process, and everything that it writes, read on one thread.

mod channel;
mod relay;
mod stop;
mod target;

pub use channel::{Channel, EVENTS_VARIABLE, REPLIES_VARIABLE};
pub use relay::{Link, Relay};
pub use stop::Stop;
pub(crate) use target::Target;

use anyhow::{Result, anyhow, ensure};
use crossbeam_channel::Receiver;
use host::os;
use protocol::stream::MAX_FRAME;
use protocol::{QUERY_VARIABLE, SourceEnd, Stream};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// How long a process has to clean up after being asked to end.
const TIME_TO_END: Duration = Duration::from_secs(1);
/// How long its children may keep its pipes open after it has ended.
const TIME_TO_DRAIN: Duration = Duration::from_millis(100);
/// The longest line from a probe. Its event must still fit in a frame with others.
const MAX_PROBE_LINE: usize = MAX_FRAME / 2;
/// At least what a pipe holds, so that one read after the exit gets all that is left.
const READ_BYTES: usize = 1 << 20;
/// Where no probe waits for answers, a trickle of output may gather for this long in a pipe this wide.
/// Waking for each line would slow the writer as well as us.
const TIME_TO_GATHER: Duration = Duration::from_millis(1);
const WIDE_PIPE: usize = 256 << 10;

pub(crate) enum Heard<'a> {
    Output(Stream, &'a str),
    ProbeLine(&'a str),
}

struct Pipe {
    file: File,
    stream: Stream,
    text: encoding_rs::Decoder,
    is_wide: bool,
    /// The last read found something, but far less than a wide pipe holds.
    is_trickling: bool,
}

/// Dropping it kills the process and its group.
pub struct Process {
    target: Target,
    pipes: Vec<Pipe>,
    channel: Option<Channel>,
    /// Becomes readable when `exit` has its value.
    exited: File,
    exit: Receiver<SourceEnd>,
    end: Option<SourceEnd>,
    /// When to kill a process that was asked to end, or the children of one that has.
    kill_at: Option<Instant>,
    buffer: Vec<u8>,
    unfinished_line: Vec<u8>,
    unsent: Vec<u8>,
}

impl Process {
    /// Follows a process that was started elsewhere. `wait` blocks until it ends.
    pub(crate) fn adopt(
        target: Target,
        outputs: Vec<(Stream, File)>,
        channel: Option<Channel>,
        wait: impl FnOnce() -> SourceEnd + Send + 'static,
    ) -> Result<Self> {
        let ((exited, running), (sender, exit)) = (io::pipe()?, crossbeam_channel::bounded(1));
        std::thread::spawn(move || {
            _ = sender.send(wait());
            drop(running);
        });
        channel.iter().for_each(|channel| _ = os::widen(&channel.events, WIDE_PIPE));
        let pipe = |(stream, file): (Stream, File)| {
            let is_wide = os::widen(&file, WIDE_PIPE);
            let text = encoding_rs::UTF_8.new_decoder();
            Ok(Pipe { file: os::nonblocking(file)?, stream, text, is_wide, is_trickling: false })
        };
        Ok(Self {
            target,
            pipes: outputs.into_iter().map(pipe).collect::<Result<_>>()?,
            channel,
            exited: os::nonblocking(exited)?,
            exit,
            end: None,
            kill_at: None,
            buffer: vec![0; READ_BYTES],
            unfinished_line: Vec::new(),
            unsent: Vec::new(),
        })
    }

    /// With `one_pipe`, stderr joins stdout in the order in which they were written.
    pub(crate) fn spawn(
        command: &mut Command,
        marker: &str,
        channel: Option<Channel>,
        one_pipe: bool,
    ) -> Result<Self> {
        let (stdout, to_stdout) = io::pipe()?;
        let mut outputs = vec![(Stream::Stdout, os::nonblocking(stdout)?)];
        let to_stderr = if one_pipe {
            to_stdout.try_clone()?
        } else {
            let (stderr, to_stderr) = io::pipe()?;
            outputs.push((Stream::Stderr, os::nonblocking(stderr)?));
            to_stderr
        };
        os::in_own_group(command).stdin(Stdio::null()).stdout(to_stdout).stderr(to_stderr);
        Self::start(command, marker, outputs, channel, Target::Group)
    }

    /// Starts it on the user's stdin. Unless its output `is_read`, that goes straight to our stderr.
    pub(crate) fn spawn_interactive(
        command: &mut Command,
        marker: &str,
        channel: Option<Channel>,
        is_read: bool,
    ) -> Result<Self> {
        let mut outputs = Vec::new();
        command.stdin(Stdio::inherit()).stdout(io::stderr()).stderr(io::stderr());
        if is_read {
            let (output, to_output) = io::pipe()?;
            outputs.push((Stream::Stdout, os::nonblocking(output)?));
            command.stdout(to_output.try_clone()?).stderr(to_output);
        }
        let (marker, terminal) = (format!("{marker}{}/", os::unique_name()), os::Terminal::on_stdin());
        let target = |pid| Target::Interactive { pid, marker: marker.clone(), _terminal: terminal };
        Self::start(command, &marker, outputs, channel, target)
    }

    fn start(
        command: &mut Command,
        marker: &str,
        outputs: Vec<(Stream, File)>,
        channel: Option<Channel>,
        target: impl FnOnce(u32) -> Target,
    ) -> Result<Self> {
        channel.iter().for_each(|channel| channel.attach(command));
        let spawned = command.env(os::RUN_MARKER, marker).env_remove(QUERY_VARIABLE).spawn();
        // The command holds the writing ends, which would keep the pipes from closing.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = spawned.map_err(|error| cannot_start(command, &error))?;
        let lost = SourceEnd { code: Some(-1), ..SourceEnd::default() };
        Self::adopt(target(child.id()), outputs, channel, move || child.wait().map_or(lost, os::source_end))
    }

    /// Sends a line to the probe, as soon as it has room.
    pub(crate) fn reply(&mut self, line: &str) {
        self.unsent.extend(line.bytes().chain([b'\n']));
    }

    /// Asks the group to end, and kills it if it has not done so soon.
    pub(crate) fn terminate(&mut self) {
        self.target.terminate();
        self.kill_at.get_or_insert(Instant::now() + TIME_TO_END);
    }

    /// Waits for output, the alarm or the deadline. Returns the exit once everything is read.
    pub(crate) fn listen(
        &mut self,
        alarm: Option<&File>,
        deadline: Option<Instant>,
        mut hear: impl FnMut(Heard),
    ) -> Result<Option<SourceEnd>> {
        self.send_replies()?;
        if self.channel.is_none() && matches!(&self.pipes[..], [pipe] if pipe.is_wide && pipe.is_trickling) {
            os::wait_for(&[&self.exited], None, Some(TIME_TO_GATHER))?;
        }
        let mut files: Vec<&File> = self.pipes.iter().map(|pipe| &pipe.file).chain(alarm).collect();
        files.extend(self.channel.as_ref().map(|channel| &channel.events));
        files.extend(self.end.is_none().then_some(&self.exited));
        let replies =
            self.channel.as_ref().filter(|_| !self.unsent.is_empty()).map(|channel| &channel.replies);
        let until = deadline.into_iter().chain(self.kill_at).min();
        os::wait_for(&files, replies, until.map(|until| until.saturating_duration_since(Instant::now())))?;

        // The exit is looked at first, so that the reads get all that was written before it.
        if let Ok(end) = self.exit.try_recv() {
            (self.end, self.kill_at) = (Some(end), Some(Instant::now() + TIME_TO_DRAIN));
        }
        self.read_outputs(&mut hear)?;
        self.read_probe(&mut hear)?;
        let is_overdue = self.kill_at.take_if(|until| *until <= Instant::now()).is_some();
        if is_overdue {
            self.target.kill(self.end.is_some());
        }
        if let (Some(_), Target::Relay { failure, .. }) = (&self.end, &self.target) {
            failure.try_recv().map_or(Ok(()), Err)?;
        }
        Ok(self.end.clone().filter(|_| is_overdue || self.pipes.is_empty()))
    }

    fn send_replies(&mut self) -> io::Result<()> {
        if let Some(channel) = self.channel.as_mut().filter(|_| !self.unsent.is_empty()) {
            self.unsent.drain(..ready(channel.replies.write(&self.unsent))?.unwrap_or(0));
        }
        Ok(())
    }

    fn read_outputs(&mut self, hear: &mut impl FnMut(Heard)) -> io::Result<()> {
        for at in (0..self.pipes.len()).rev() {
            let pipe = &mut self.pipes[at];
            let count = ready(pipe.file.read(&mut self.buffer))?;
            pipe.is_trickling = count.is_some_and(|count| count < WIDE_PIPE / 4);
            let Some(count) = count else { continue };
            let mut text = String::with_capacity(pipe.text.max_utf8_buffer_length(count).unwrap_or(0));
            _ = pipe.text.decode_to_string(&self.buffer[..count], &mut text, count == 0);
            if !text.is_empty() {
                hear(Heard::Output(pipe.stream, &text));
            }
            if count == 0 {
                self.pipes.remove(at);
            }
        }
        Ok(())
    }

    fn read_probe(&mut self, hear: &mut impl FnMut(Heard)) -> Result<()> {
        let Some(channel) = &mut self.channel else { return Ok(()) };
        let count = ready(channel.events.read(&mut self.buffer))?.unwrap_or(0);
        for piece in self.buffer[..count].split_inclusive(|&byte| byte == b'\n') {
            self.unfinished_line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                hear(Heard::ProbeLine(
                    encoding_rs::UTF_8.decode_without_bom_handling(&self.unfinished_line).0.trim(),
                ));
                self.unfinished_line.clear();
            }
        }
        ensure!(
            self.unfinished_line.len() <= MAX_PROBE_LINE,
            "a test's report is over {} MiB",
            MAX_PROBE_LINE >> 20
        );
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.target.kill(self.end.is_some());
    }
}

/// `None` where a file that never waits would have had to.
fn ready(result: io::Result<usize>) -> io::Result<Option<usize>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        other => other.map(Some),
    }
}

pub(crate) fn words(command: &Command) -> Vec<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy().into()).collect()
}

/// The command as a shell would take it.
pub(crate) fn command_line(command: &Command) -> String {
    shell_words::join(words(command))
}

pub(crate) fn cannot_start(command: &Command, error: &io::Error) -> anyhow::Error {
    let program = command.get_program().display();
    match error.kind() {
        ErrorKind::NotFound => anyhow!("cannot run {program}: it is not installed, or not on PATH"),
        _ => anyhow!("cannot run {program}: {error}"),
    }
}
