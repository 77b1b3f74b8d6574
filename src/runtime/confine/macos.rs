//! Confinement by `sandbox-exec`. A run there has no loopback of its own, and so has none.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::{DEVICES, Rules};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The words that go before `caveat confine`; none where there is no such program.
pub fn wrapper(rules: &Rules) -> Vec<OsString> {
    // It refuses to start inside another sandbox.
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let mut trial = Command::new(PROGRAM);
        trial.args(["-p", "(version 1)(allow default)", "/usr/bin/true"]).stderr(Stdio::null());
        cfg!(target_os = "macos") && trial.status().is_ok_and(|status| status.success())
    });
    if *WORKS { vec![PROGRAM.into(), "-p".into(), profile(rules).into()] } else { Vec::new() }
}

/// The last rule that matches decides.
fn profile(rules: &Rules) -> String {
    let below = |paths: &mut dyn Iterator<Item = &OsString>| -> String {
        let quoted =
            paths.map(|it| it.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
        quoted.map(|path| format!(" (subpath \"{path}\")")).collect()
    };
    let devices = Vec::from_iter(DEVICES.iter().chain(&["/dev/fd"]).map(OsString::from));
    let writable = below(&mut rules.writable.iter().chain(&devices));
    let mut profile = format!(
        "(version 1)(allow default)(deny signal)(allow signal (target same-sandbox))\
         (deny file-write*)(allow file-write*{writable} (regex #\"^/dev/ttys\"))"
    );
    if rules.is_strict {
        let sockets = below(&mut rules.writable.iter().chain(&rules.sockets));
        profile += &format!("(deny network-outbound)(allow network-outbound{sockets}");
        // A profile can name no host but this one.
        for address in rules.servers.iter().flat_map(|(_, addresses)| addresses) {
            let host = if address.ip().is_loopback() { "localhost" } else { "*" };
            profile += &format!(" (remote tcp \"{host}:{}\")", address.port());
        }
        profile.push(')');
    }
    profile
}
