//! `caveat mcp`
//!
//! Each call runs caveat anew. So an answer is always from the present tree, a crash costs one
//! answer, and a cancelled call can be ended.

mod tools;

use std::process::Stdio;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;
use tools::Invocation;

use crate::error::{Context, Failure, Result};
use crate::words::count;

const INSTRUCTIONS: &str = "caveat says what a change to a Python repository breaks and reaches, \
    and which tests can see it. Call `review` before you hand work over, and `verify` to run the \
    tests on both sides of the change. It only advises: an answer without findings is no pass.";

const MOST_LINES: usize = 200;
const MOST_BYTES: usize = 16 << 10;

struct Server;

pub fn run() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start the server")?;
    let served = runtime.block_on(async {
        match Server.serve(rmcp::transport::stdio()).await {
            Ok(server) => server.waiting().await.map(drop).context("the server failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(Failure::input(format!("the client was not understood: {error}"))
                .hint("start `caveat mcp` from an MCP client")),
        }
    });
    // A read of stdin cannot be interrupted, and must not be waited for.
    runtime.shutdown_background();
    served
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("caveat", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let invocation = tools::invocation(&request.name, request.arguments.unwrap_or_default());
        let unknown =
            || ErrorData::invalid_params(format!("there is no tool `{}`", request.name), None);
        let answer = match invocation.ok_or_else(unknown)? {
            Ok(invocation) => {
                let answer = context.ct.run_until_cancelled(answer(invocation)).await;
                answer.unwrap_or_else(|| Err(Failure::input("the call was cancelled")))
            }
            Err(failure) => Err(failure),
        };
        let text = |text: &str| vec![ContentBlock::text(bounded(text))];
        Ok(match answer {
            Ok(answer) => CallToolResult::success(text(&answer)),
            Err(failure) => CallToolResult::error(text(&failure.to_string())),
        }
        .into())
    }
}

/// What the command prints: its remarks, less those on progress, and then its result.
async fn answer(Invocation { folder, arguments, stdin }: Invocation) -> Result<String> {
    let mut command =
        tokio::process::Command::new(std::env::current_exe().context("cannot find caveat itself")?);
    command.args(arguments).current_dir(folder).env("NO_COLOR", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start caveat")?;
    let mut running = Running(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    if let Some(mut pipe) = child.stdin.take() {
        // A command that has ended early says why.
        let _ = pipe.write_all(stdin.as_bytes()).await;
    }
    let output = child.wait_with_output().await;
    running.0 = None;
    let output = output.context("cannot wait for caveat")?;
    let [remarks, result] = [&output.stderr, &output.stdout].map(|it| String::from_utf8_lossy(it));
    match output.status.success() {
        true => {
            let remarks =
                remarks.split_inclusive('\n').filter(|it| !it.starts_with("caveat: running "));
            let result = result.replacen(": add -v\n", ": call `review` with `details`\n", 1);
            Ok(String::from_iter(remarks) + &result)
        }
        false => Err(Failure::input(format!("{} ({})", remarks.trim_end(), output.status))),
    }
}

/// Asks the process to end if its answer is no longer awaited. It then ends the tests that it started.
struct Running(Option<Pid>);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.map(|process| kill_process(process, Signal::TERM));
    }
}

fn bounded(text: &str) -> String {
    let lines: usize = text.split_inclusive('\n').take(MOST_LINES).map(str::len).sum();
    let (shown, rest) = text.split_at(text.floor_char_boundary(lines.min(MOST_BYTES)));
    if rest.is_empty() {
        return shown.to_owned();
    }
    let (whole, part) = shown.rsplit_once('\n').unwrap_or((shown, ""));
    let rest = count(format!("{part}{rest}").lines().count(), "more line");
    format!("{whole}\n(Cut: {rest}. Select fewer paths, or run caveat in a shell.)\n")
}
