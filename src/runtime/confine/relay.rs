//! Lets a run that has a network of its own reach the servers that the settings name.
//!
//! The confined process listens at each server's address, inside, and hands the listener out.
//! caveat accepts on it, outside, and passes the bytes on.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Weak};
use std::thread;

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};

use crate::runtime::process::POLL;

pub struct Relay {
    pub inner_end: Option<OwnedFd>,
    /// The threads that accept end with it.
    _life: Arc<()>,
}

impl Relay {
    pub fn start(servers: Vec<(String, Vec<SocketAddr>)>) -> io::Result<Self> {
        let (outer_end, inner_end) = UnixStream::pair()?;
        let life = Arc::new(());
        let alive = Arc::downgrade(&life);
        thread::spawn(move || {
            while let Some((number, listener)) = receive(&outer_end) {
                let (addresses, alive) = (servers[number].1.clone(), alive.clone());
                thread::spawn(move || accept(&listener, &addresses, &alive));
            }
        });
        Ok(Self { inner_end: Some(inner_end.into()), _life: life })
    }
}

/// Sends the listener for the server of that `number` over standard input.
#[cfg(target_os = "linux")]
pub fn hand_out(number: usize, listener: &TcpListener) -> io::Result<()> {
    use std::os::fd::AsFd;

    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, descriptors) = (SendAncillaryBuffer::new(&mut space), [listener.as_fd()]);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    let number = number.to_ne_bytes();
    sendmsg(io::stdin(), &[io::IoSlice::new(&number)], &mut control, SendFlags::empty())?;
    Ok(())
}

fn receive(from: &UnixStream) -> Option<(usize, TcpListener)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (mut control, mut number) = (RecvAncillaryBuffer::new(&mut space), 0_usize.to_ne_bytes());
    recvmsg(from, &mut [IoSliceMut::new(&mut number)], &mut control, RecvFlags::empty()).ok()?;
    let RecvAncillaryMessage::ScmRights(mut descriptors) = control.drain().next()? else {
        return None;
    };
    let listener = descriptors.next()?;
    rustix::io::fcntl_setfd(&listener, rustix::io::FdFlags::CLOEXEC).ok()?;
    Some((usize::from_ne_bytes(number), listener.into()))
}

fn accept(listener: &TcpListener, server: &[SocketAddr], alive: &Weak<()>) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    while alive.strong_count() > 0 {
        match listener.accept() {
            Ok((inner, _)) => _ = TcpStream::connect(server).and_then(|outer| join(&inner, &outer)),
            Err(_) => thread::sleep(POLL),
        }
    }
    Ok(())
}

fn join(one: &TcpStream, other: &TcpStream) -> io::Result<()> {
    for (from, to) in [(one, other), (other, one)] {
        let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
        to.set_nodelay(true)?;
        thread::spawn(move || {
            let _ = io::copy(&mut from, &mut to);
            let _ = to.shutdown(Shutdown::Write);
        });
    }
    Ok(())
}
