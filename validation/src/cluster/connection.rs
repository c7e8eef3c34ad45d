//! A connection over a cluster's own socket, which speaks just the simple query protocol.
//!
//! A user's set-up goes through this and not through psql, whose `\connect` and `\o` could reach
//! outside the cluster.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use super::interrupt;

const PROTOCOL_3: u32 = 3 << 16;
const STARTUP: &str = "user\0postgres\0database\0postgres\0client_encoding\0UTF8\0\0";
const BETWEEN_CHECKS: Duration = Duration::from_millis(100);
const COPY_CHUNK: usize = 1 << 16;

#[derive(Debug)]
pub struct Connection {
    stream: BufReader<Patient>,
}

/// A statement's result, as text. `None` is NULL.
#[derive(Debug, Default)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
}

/// A socket that waits for as long as it takes, unless we are interrupted.
#[derive(Debug)]
struct Patient(UnixStream);

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            interrupt::check()?;
            match self.0.read(buffer) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                Ok(0) => return Err(io::Error::other("the server closed the connection")),
                done => return done,
            }
        }
    }
}

impl Connection {
    pub(super) fn open(socket: &Path) -> io::Result<Self> {
        let stream = UnixStream::connect(socket)?;
        stream.set_read_timeout(Some(BETWEEN_CHECKS))?;
        let mut connection = Self { stream: BufReader::new(Patient(stream)) };
        connection.send(b"", &[&PROTOCOL_3.to_be_bytes(), STARTUP.as_bytes()].concat())?;
        connection.answer(&[])?;
        Ok(connection)
    }

    /// Sends one message, and returns its last statement's result.
    pub fn query(&mut self, sql: &str) -> io::Result<Rows> {
        self.copy(sql, &[])
    }

    /// The first value of the result, or the empty string.
    pub fn value(&mut self, sql: &str) -> io::Result<String> {
        Ok(self.query(sql)?.rows.into_iter().flatten().next().flatten().unwrap_or_default())
    }

    /// As [`query`](Self::query), with the input of a `COPY ... FROM STDIN`.
    pub fn copy(&mut self, sql: &str, data: &[u8]) -> io::Result<Rows> {
        self.send(b"Q", &[sql.as_bytes(), b"\0"].concat())?;
        self.answer(data)
    }

    fn send(&mut self, kind: &[u8], body: &[u8]) -> io::Result<()> {
        let length = u32::try_from(body.len() + 4).map_err(io::Error::other)?;
        self.stream.get_mut().0.write_all(&[kind, &length.to_be_bytes(), body].concat())
    }

    /// Reads until the server is ready for the next message.
    fn answer(&mut self, copy_data: &[u8]) -> io::Result<Rows> {
        let (mut result, mut error) = (Rows::default(), None);
        loop {
            let (kind, body) = match self.receive() {
                Ok(message) => message,
                Err(closed) => return Err(error.unwrap_or(closed)),
            };
            match kind {
                b'Z' => return error.map_or(Ok(result), Err),
                b'E' => error = Some(io::Error::other(error_text(&body))),
                b'T' => {
                    result = Rows { columns: columns(&body).ok_or_else(garbled)?, rows: vec![] }
                }
                b'D' => result.rows.push(row(&body).ok_or_else(garbled)?),
                b'G' => {
                    for chunk in copy_data.chunks(COPY_CHUNK) {
                        interrupt::check()?;
                        self.send(b"d", chunk)?;
                    }
                    self.send(b"c", &[])?;
                }
                _ => {}
            }
        }
    }

    fn receive(&mut self) -> io::Result<(u8, Vec<u8>)> {
        let mut head = [0; 5];
        self.stream.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let length = u32::from_be_bytes(length).checked_sub(4).ok_or_else(garbled)?;
        let mut body = vec![0; length as usize];
        self.stream.read_exact(&mut body)?;
        Ok((kind, body))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Terminate, without which the server logs a lost client.
        let _ = self.send(b"X", &[]);
    }
}

fn garbled() -> io::Error {
    io::Error::other("cannot read the server's answer")
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The severity and the message, among fields that each begin with a letter.
fn error_text(body: &[u8]) -> String {
    let field =
        |letter: u8| body.split(|byte| *byte == 0).find_map(|it| it.strip_prefix(&[letter]));
    [b'S', b'M'].map(|letter| text(field(letter).unwrap_or_default())).join(": ")
}

fn columns(mut body: &[u8]) -> Option<Vec<String>> {
    /// A name's terminator, and the column's origin, type and format.
    const AFTER_NAME: usize = 19;
    let count = u16::from_be_bytes(body.split_off(..2)?.try_into().ok()?);
    let column = |_| {
        let name = body.split_off(..body.iter().position(|byte| *byte == 0)?)?;
        body.split_off(..AFTER_NAME).map(|_| text(name))
    };
    (0..count).map(column).collect()
}

fn row(mut body: &[u8]) -> Option<Vec<Option<String>>> {
    let count = u16::from_be_bytes(body.split_off(..2)?.try_into().ok()?);
    let value = |_| match usize::try_from(i32::from_be_bytes(body.split_off(..4)?.try_into().ok()?))
    {
        Ok(length) => body.split_off(..length).map(|bytes| Some(text(bytes))),
        Err(_) => Some(None),
    };
    (0..count).map(value).collect()
}
