//! Has the operating system keep a run in its copy, and proves that it does before each use.
//!
//! caveat starts itself in front of the command, as `caveat confine RULES -- COMMAND`. That process
//! confines itself, tries a write and a connection that must be refused, and runs the command.

#[cfg(target_os = "linux")]
mod linux;
mod macos;
mod relay;

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use relay::Relay;
use rustix::process::{Resource, Rlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::Scratch;
use super::process::cannot_run;
use super::trial::Confinement;
use crate::error::{Context, Result};
use crate::settings::Service;

const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/urandom",
];

#[derive(Serialize, Deserialize)]
struct Rules {
    writable: Vec<OsString>,
    /// Whether the network is closed, and the command starts only after the proof.
    is_strict: bool,
    /// The servers that may be reached over TCP, by their host's name.
    servers: Vec<(String, Vec<SocketAddr>)>,
    /// The Unix sockets that may be reached, or their folders.
    sockets: Vec<OsString>,
    /// A folder outside, with the file and the socket that must be out of reach.
    bait: OsString,
    bait_port: Option<u16>,
    /// The plan's folder, where a refusal is reported.
    plan: OsString,
}

/// What must live for as long as a confined process does.
pub struct Cell {
    /// The words that go before the command.
    pub wrapper: Vec<OsString>,
    relay: Option<Relay>,
    _bait: (Scratch, Option<TcpListener>, Option<UnixListener>),
}

impl Cell {
    pub(super) fn new(
        confinement: Confinement,
        writable: Vec<PathBuf>,
        services: &[Service],
        plan: &Path,
    ) -> Result<Self> {
        let is_strict = confinement == Confinement::WritesAndNetwork;
        let bait = Scratch::new()?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok();
        let socket = UnixListener::bind(bait.path.join("socket")).ok();
        let mut rules = Rules {
            writable: writable.into_iter().map(PathBuf::into_os_string).collect(),
            is_strict,
            servers: Vec::new(),
            sockets: Vec::new(),
            bait: bait.path.clone().into(),
            bait_port: port.as_ref().and_then(|it| Some(it.local_addr().ok()?.port())),
            plan: plan.into(),
        };
        for service in services.iter().filter(|_| is_strict) {
            match service {
                Service::Socket(path) => {
                    rules.sockets.extend(path.canonicalize().map(OsString::from))
                }
                Service::Server { host, port } => {
                    let addresses = (host.as_str(), *port).to_socket_addrs().into_iter().flatten();
                    rules.servers.push((host.clone(), addresses.collect()));
                }
            }
        }
        let file = bait.path.join("rules");
        let write = || -> io::Result<()> {
            fs::write(bait.path.join("file"), "")?;
            fs::write(&file, serde_json::to_vec(&rules)?)
        };
        write().context("cannot write to the temporary folder")?;
        let caveat = std::env::current_exe().context("cannot find caveat itself")?;
        let own = [caveat.into(), "confine".into(), file.into(), "--".into()];
        let wrapper = macos::wrapper(&rules).into_iter().chain(own).collect();
        let relay = (!rules.servers.is_empty()).then(|| Relay::start(rules.servers));
        let relay = relay.transpose().context("cannot open a way to `verify.services`")?;
        Ok(Self { wrapper, relay, _bait: (bait, port, socket) })
    }

    /// The standard input of `caveat confine`, over which it hands its listeners out.
    pub(super) fn input(&mut self) -> Option<Stdio> {
        self.relay.as_mut()?.inner_end.take().map(Stdio::from)
    }
}

/// `caveat confine`
pub fn enter(rules: &Path, command: &[OsString]) -> Result<ExitCode> {
    let reading = "cannot read the rules";
    let rules: Rules =
        serde_json::from_slice(&fs::read(rules).context(reading)?).context(reading)?;
    #[cfg(target_os = "linux")]
    let confined = linux::confine(&rules);
    #[cfg(not(target_os = "linux"))]
    let confined = Ok(());
    let why = match (confined.and_then(|()| prove(&rules)), command) {
        (Err(why), _) if rules.is_strict => format!("it cannot be confined here: {why}"),
        (_, []) => "no command was given".to_owned(),
        (_, [program, arguments @ ..]) => {
            // An interrupt is for the command, which may have cleaning up to do.
            let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default());
            match Command::new(program).args(arguments).stdin(Stdio::null()).status() {
                Ok(status) => return Ok(end_like(status)),
                Err(error) => cannot_run(&program.to_string_lossy(), error.kind()),
            }
        }
    };
    let event = serde_json::json!({"event": "refused", "why": why});
    let events = OpenOptions::new().append(true).open(Path::new(&rules.plan).join("events"));
    events.and_then(|mut events| writeln!(events, "{event}")).context("cannot report")?;
    Ok(ExitCode::FAILURE)
}

fn end_like(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

fn prove(rules: &Rules) -> Result<(), String> {
    let bait = Path::new(&rules.bait);
    let reaches = |port| {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        TcpStream::connect_timeout(&address, Duration::from_secs(1)).is_ok()
    };
    if !rules.is_strict {
        Ok(())
    } else if fs::write(bait.join("file"), "").is_ok() || fs::write(bait.join("new"), "").is_ok() {
        Err("the system let a write out of the copy".into())
    } else if rules.bait_port.is_some_and(reaches)
        || UnixStream::connect(bait.join("socket")).is_ok()
    {
        Err("the system let a connection out".into())
    } else {
        Ok(())
    }
}
