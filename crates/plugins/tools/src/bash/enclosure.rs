//! Commands in a place that a program has set up for its agent.

use std::io;
use std::path::Path;

use pier_config::Env;
use pier_core::ToolOutput;
use pier_sandbox::Jail;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::unix::pipe;

use super::process::{Job, exit_code};
use super::{QUIET, find_shell, shell_command, with_exit_code};
use crate::truncation::{Totals, Truncation};

/// In bytes, of each of a command's two streams. The rest is dropped.
const KEPT_OUTPUT: u64 = 16 << 20;

/// What the tools have in place of the owner's access.
pub struct Enclosure {
    /// All that a command gets. Nothing is scrubbed from it.
    pub env: Env,
    pub jail: Option<Jail>,
}

impl Enclosure {
    /// Runs a script for the program itself. Dropping the future kills it. Gives its exit code, stdout and stderr.
    pub async fn exec(&self, script: &str, cwd: &Path, env: &Env) -> io::Result<(i32, Vec<u8>, Vec<u8>)> {
        let mut command = shell_command(&find_shell(&self.env), script, cwd);
        command.envs(self.env.iter().chain(env.iter()));
        let (errors, sink) = io::pipe()?;
        let mut errors = pipe::Receiver::from_owned_fd(errors.into())?;
        let mut job = Job::spawn_within(command, self.jail.as_ref(), Some(sink))?;

        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let status = {
            let Job { shell, output, .. } = &mut job;
            let both = async { tokio::try_join!(collect(output, &mut stdout), collect(&mut errors, &mut stderr)) };
            let mut reading = std::pin::pin!(both);
            tokio::select! {
                status = shell.wait() => {
                    // A background process may hold the pipes.
                    tokio::time::timeout(QUIET, &mut reading).await.ok().transpose()?;
                    status?
                }
                read = &mut reading => {
                    read?;
                    shell.wait().await?
                }
            }
        };
        job.release();
        Ok((exit_code(status), stdout, stderr))
    }
}

async fn collect(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>) -> io::Result<()> {
    (&mut stream).take(KEPT_OUTPUT).read_to_end(kept).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
}

/// What `bash` answers for a command that ran somewhere else.
pub fn command_result(output: &str, code: i32) -> ToolOutput {
    let totals = Totals { lines: output.lines().count() as u64, bytes: output.len() as u64 };
    let text = if totals.fit() {
        output.to_owned()
    } else {
        let shown = Truncation::tail(output, totals);
        format!("{}\n\n[{}]", shown.content, shown.showing(totals.lines - shown.output_lines + 1, totals.lines))
    };
    ToolOutput { is_error: code != 0, ..ToolOutput::text(with_exit_code(text, code)) }
}
