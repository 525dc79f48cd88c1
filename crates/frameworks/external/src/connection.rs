//! An adapter's process, which answers each line with a line.

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use host::os;
use protocol::clip::{self, Tail};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::Duration;

/// In bytes.
const LONGEST_REPLY: u64 = 256 << 20;
const TIME_TO_EXIT: Duration = Duration::from_millis(500);

/// Dropping it closes the process's stdin, and soon kills its group.
pub struct Connection {
    child: Child,
    requests: Option<Sender<String>>,
    replies: Receiver<String>,
    stderr: Option<JoinHandle<Tail<600>>>,
}

impl Connection {
    pub fn start(mut command: Command) -> Result<Self> {
        os::in_own_group(&mut command).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot be started")?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut stdin, stdout), mut stderr) = pipes.context("has no pipes")?;
        let (requests, unsent) = crossbeam_channel::unbounded::<String>();
        let (received, replies) = crossbeam_channel::unbounded();
        // Writing may block as well as reading, so neither is done by the caller.
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            for request in unsent {
                _ = stdin.write_all(request.as_bytes());
                let Some(reply) = next_line(&mut stdout) else { break };
                _ = received.send(reply);
            }
        });
        let stderr = std::thread::spawn(move || {
            let (mut tail, mut buffer) = (Tail::default(), [0; 4096]);
            while let Ok(count @ 1..) = stderr.read(&mut buffer) {
                tail.push(&String::from_utf8_lossy(&buffer[..count]));
            }
            tail
        });
        Ok(Self { child, requests: Some(requests), replies, stderr: Some(stderr) })
    }

    /// Sends a request, and returns the reply. On an error the process is ended, and the error's text
    /// completes the sentence "the adapter NAME …".
    pub fn exchange(&mut self, call: &str, request: String, seconds: u32) -> Result<String> {
        if let Some(requests) = &self.requests {
            _ = requests.send(format!("{request}\n"));
        }
        let what = match self.replies.recv_timeout(Duration::from_secs(seconds.into())) {
            Ok(reply) => return Ok(reply),
            Err(RecvTimeoutError::Timeout) => format!("did not answer `{call}` within {seconds} s"),
            Err(RecvTimeoutError::Disconnected) => format!("{} without answering `{call}`", self.close()),
        };
        self.close();
        // A child that has left the group may hold the pipe open.
        let reader =
            self.stderr.take().filter(|reader| host::wait_until(TIME_TO_EXIT, || reader.is_finished()));
        let tail = reader.and_then(|reader| reader.join().ok()).unwrap_or_default();
        match clip::one_line(&clip::plain(tail.text()), 600).as_str() {
            "" => Err(anyhow!("{what}")),
            last_output => Err(anyhow!("{what}: {last_output}")),
        }
    }

    /// Returns how the process ended.
    fn close(&mut self) -> String {
        if self.requests.take().is_some() {
            host::wait_until(TIME_TO_EXIT, || !matches!(self.child.try_wait(), Ok(None)));
            os::kill_group(self.child.id());
        }
        os::describe(&self.child.wait().map(os::source_end).unwrap_or_default())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close();
    }
}

/// The next line that is not blank.
fn next_line(from: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        line.clear();
        from.take(LONGEST_REPLY).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
    }
    Some(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}').into())
}
