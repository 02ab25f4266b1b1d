//! Opening the ports. The address `::` stands for every address of the pod, in whichever family it has.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use socket2::{Domain, Socket, Type};
use tokio::net::TcpListener;

/// The length of the accept queue, as in tokio's own listeners.
const BACKLOG: i32 = 1024;

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = bind_in_any_family(address, |domain| Socket::new(domain, Type::STREAM, None))?;
    socket.listen(BACKLOG)?;
    socket.set_nonblocking(true)?;
    TcpListener::from_std(socket.into())
}

fn bind_in_any_family(
    mut address: SocketAddr,
    open: impl Fn(Domain) -> io::Result<Socket>,
) -> io::Result<Socket> {
    let is_every_address = address.ip() == Ipv6Addr::UNSPECIFIED;
    let socket = match open(Domain::for_address(address)) {
        // A kernel that was started with IPv6 turned off has no such sockets.
        Err(_) if is_every_address => {
            address.set_ip(Ipv4Addr::UNSPECIFIED.into());
            open(Domain::IPV4)?
        }
        Ok(socket) if is_every_address => {
            // The host's default, net.ipv6.bindv6only, may shut IPv4 out.
            socket.set_only_v6(false)?;
            socket
        }
        other => other?,
    };
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No test here listens on its socket, so nothing can connect to it.
    fn open_without_ipv6(domain: Domain) -> io::Result<Socket> {
        if domain == Domain::IPV6 {
            return Err(io::ErrorKind::Unsupported.into());
        }
        Socket::new(domain, Type::STREAM, None)
    }

    #[test]
    fn without_ipv6_every_address_means_every_ipv4_address() {
        let socket = bind_in_any_family("[::]:0".parse().unwrap(), open_without_ipv6).unwrap();
        let bound = socket.local_addr().unwrap().as_socket().unwrap();
        assert_eq!(bound.ip(), Ipv4Addr::UNSPECIFIED);
    }

    #[test]
    fn any_other_ipv6_address_is_never_replaced() {
        assert!(bind_in_any_family("[::1]:0".parse().unwrap(), open_without_ipv6).is_err());
    }
}
