//! Confinement by namespaces and Landlock. Either stops a write; only namespaces give a run a
//! loopback of its own.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use landlock::{
    ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{self, MountFlags, MountPropagationFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};
use walkdir::{DirEntry, WalkDir};

use super::{DEVICES, Rules, relay};

/// Semaphores live here, and so `multiprocessing` needs it.
const SHARED_MEMORY: &str = "/dev/shm";

/// Does all that the system allows. The error says what a strict confinement lacks.
pub fn confine(rules: &Rules) -> Result<(), String> {
    let is_open =
        |path: &PathBuf| !rules.is_strict || rules.sockets.iter().any(|it| path.starts_with(it));
    let (open, closed): (Vec<_>, Vec<_>) = sockets_outside(rules).into_iter().partition(is_open);
    let entered = enter_namespaces(rules.is_strict).map_err(|error| {
        format!(
            "this user may not make namespaces ({error}); see \"Confinement\" in docs/reference/verify.md"
        )
    });
    // Landlock alone does not stop `chmod`. Without the mounts it is enough, as the proof will show.
    let layered = entered.iter().flat_map(|()| own_mounts(rules, &open)).flatten().collect();
    let isolated = entered.and_then(|()| {
        let isolate = || own_network(rules, &closed).and_then(|()| own_processes());
        let isolated = if rules.is_strict { isolate() } else { Ok(()) };
        isolated.map_err(|error| format!("its namespaces could not be set up ({error})"))
    });
    let _ = landlock(rules, layered);
    isolated
}

fn enter_namespaces(is_strict: bool) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let mut flags = UnshareFlags::NEWNS;
    flags.set(UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWPID, is_strict);
    // SAFETY: only `FILES` is unsafe to unshare, and it is not among the flags.
    if unsafe { unshare_unsafe(flags) }.is_err() {
        // SAFETY: as above.
        unsafe { unshare_unsafe(flags | UnshareFlags::NEWUSER) }?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    // No mount below may be seen outside.
    Ok(mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}

/// Makes everything read-only but the run's own folders. Gives those that got a layer of their own.
fn own_mounts(rules: &Rules, sockets: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    // These must be the real ones, and a layer would hide them.
    let writable = rules.writable.iter().map(|path| (Path::new(path), true));
    let others = sockets.iter().map(PathBuf::as_path).chain([Path::new(&rules.bait)]);
    let handle = |(path, is_writable)| {
        Some((path, is_writable, open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?))
    };
    let kept = Vec::from_iter(others.map(|path| (path, false)).chain(writable).filter_map(handle));

    set_read_only(Path::new("/"), true)?;
    let has_memory = !here.starts_with(SHARED_MEMORY)
        && mount::mount("tmpfs", SHARED_MEMORY, "tmpfs", MountFlags::NOSUID, c"size=2g").is_ok();
    let cache = std::env::home_dir().map(|home| home.join(".cache"));
    let folders =
        ["/tmp", "/var/tmp"].map(PathBuf::from).into_iter().chain(cache).filter(|_| has_memory);
    let layered = folders.enumerate().filter(|(number, it)| add_layer(it, *number).is_ok());
    let layered = layered.map(|(_, folder)| folder).collect();
    for (path, is_writable, handle) in kept {
        let bound = mount::mount_bind(format!("/proc/self/fd/{}", handle.as_raw_fd()), path);
        if is_writable {
            bound?;
            set_read_only(path, false)?;
        }
    }
    // The old one lies under the new mounts.
    std::env::set_current_dir(here)?;
    Ok(layered)
}

/// Tests write to `/tmp/reports` or `~/.cache` by name. They may, in a layer that ends with the run.
fn add_layer(folder: &Path, number: usize) -> io::Result<()> {
    let name = folder.to_str().filter(|it| !it.contains([',', ':', ' ', '\\']));
    let mounts = fs::read_to_string("/proc/self/mounts")?;
    let name = name.filter(|it| !mounts.contains(&format!(" {it}/")));
    let name = name.ok_or_else(|| io::Error::other("a layer would hide what is mounted in it"))?;
    let [upper, work] = ["upper", "work"].map(|it| format!("{SHARED_MEMORY}/.{it}-{number}"));
    [&upper, &work].into_iter().try_for_each(fs::create_dir)?;
    fs::set_permissions(&upper, folder.metadata()?.permissions())?;
    let options =
        CString::new(format!("lowerdir={name},upperdir={upper},workdir={work},userxattr"))?;
    Ok(mount::mount("overlay", folder, "overlay", MountFlags::empty(), options.as_c_str())?)
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    // `struct mount_attr`: what to set, what to clear, and two fields that are not used.
    let attributes: [u64; 4] = [is_read_only.into(), (!is_read_only).into(), 0, 0];
    let path = CString::new(path.as_os_str().as_bytes())?;
    let (from, flags, size) = (libc::AT_FDCWD, libc::AT_RECURSIVE, size_of_val(&attributes));
    // SAFETY: the call only reads the path and the attributes, which outlive it.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            from,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size,
        )
    };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn landlock(rules: &Rules, layered: Vec<PathBuf>) -> Result<(), landlock::RulesetError> {
    let mut writes = AccessFs::from_write(ABI::V3);
    writes.set(AccessFs::ResolveUnix, rules.is_strict);
    let own = rules.writable.iter().map(Path::new);
    let is_in_memory = own.clone().any(|path| path.starts_with(SHARED_MEMORY));
    let shared = DEVICES.into_iter().chain((!is_in_memory).then_some(SHARED_MEMORY));
    let ruleset = Ruleset::default().handle_access(writes)?.scope(Scope::Signal)?.create()?;
    let all = own.chain(shared.map(Path::new)).chain(layered.iter().map(PathBuf::as_path));
    let ruleset = ruleset.add_rules(path_beneath_rules(all, writes))?;
    ruleset
        .add_rules(path_beneath_rules(&rules.sockets, AccessFs::ResolveUnix))?
        .restrict_self()?;
    Ok(())
}

/// A socket that has a path can be reached from any network: a database's, Docker's, an agent's.
/// Landlock refuses them only in the newest kernels, so each is covered by a mount.
fn sockets_outside(rules: &Rules) -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let listed = table.lines().filter_map(|row| Some(PathBuf::from(&row[row.find(" /")? + 1..])));
    // One that was mounted into a container is not in its table.
    let mounted = WalkDir::new("/run").max_depth(3).into_iter().flatten();
    let named = rules.sockets.iter().flat_map(|it| WalkDir::new(it).max_depth(1)).flatten();
    let paths = listed
        .chain(mounted.chain(named).map(DirEntry::into_path))
        .chain([Path::new(&rules.bait).join("socket")]);
    let sockets = paths.filter(|path| path.metadata().is_ok_and(|it| it.file_type().is_socket()));
    let is_own = |path: &PathBuf| rules.writable.iter().any(|it| path.starts_with(it));
    sockets.filter_map(|path| path.canonicalize().ok()).filter(|path| !is_own(path)).collect()
}

fn own_network(rules: &Rules, sockets: &[PathBuf]) -> io::Result<()> {
    for socket in sockets {
        // It may have gone since it was listed.
        let _ = mount::mount_bind("/dev/null", socket);
    }
    configure("lo", None)?;
    let mut hosts = String::new();
    for (number, (host, addresses)) in rules.servers.iter().enumerate() {
        let Some(port) = addresses.first().map(SocketAddr::port) else { continue };
        let remote = addresses.iter().find_map(|address| match address.ip() {
            IpAddr::V4(ip) if !ip.is_loopback() => Some(ip),
            _ => None,
        });
        // Another machine's address is added to the loopback, and its name to the hosts.
        if let Some(ip) = remote {
            configure(&format!("lo:{number}"), Some(ip))?;
            hosts += &format!("{ip} {host}\n");
        }
        for ip in addresses.iter().map(SocketAddr::ip).collect::<BTreeSet<_>>() {
            if let Ok(listener) = TcpListener::bind((ip, port)) {
                relay::hand_out(number, &listener)?;
            }
        }
    }
    if !hosts.is_empty() {
        let file = Path::new(&rules.plan).join("hosts");
        fs::write(&file, hosts + &fs::read_to_string("/etc/hosts")?)?;
        mount::mount_bind(&file, "/etc/hosts")?;
    }
    Ok(())
}

/// A variation may turn `os.kill(pid, 9)` into `os.kill(-1, 9)`, so the run must see no process but
/// its own. The first in a namespace is its `init`, which ends with the run's process group.
fn own_processes() -> io::Result<()> {
    let mut init = Command::new("/bin/sh");
    init.args(["-c", "sleep 2147483647 & wait"]).stdin(Stdio::null());
    let show_them = || {
        // A container may refuse this. Then `/proc` has other numbers than `getpid`.
        let _ = mount::mount(c"proc", c"/proc", c"proc", MountFlags::RDONLY, None);
        Ok(())
    };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { init.pre_exec(show_them) }.spawn().map(drop)
}

/// Gives an interface an address, or without one brings it up.
fn configure(interface: &str, address: Option<Ipv4Addr>) -> io::Result<()> {
    // `struct ifreq`: a name in 16 bytes, and then flags or a `sockaddr_in`.
    let mut request = [0_u8; size_of::<libc::ifreq>()];
    request[..interface.len()].copy_from_slice(interface.as_bytes());
    let (order, first) = match address {
        Some(_) => (libc::SIOCSIFADDR, libc::AF_INET),
        None => (libc::SIOCSIFFLAGS, libc::IFF_UP),
    };
    request[16..18].copy_from_slice(&(first as u16).to_ne_bytes());
    request[20..24].copy_from_slice(&address.map_or([0; 4], |it| it.octets()));
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    // SAFETY: both orders only read a `struct ifreq`, and the buffer has that size.
    let status = unsafe { libc::ioctl(socket.as_raw_fd(), order as _, request.as_ptr()) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
