//! The page and its three calls, on the loopback address.
//!
//! Any site that the browser has open can send requests here, so one is answered only if its `Host`
//! is ours, which defeats DNS rebinding, and its `Origin` too, if it has one.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};

use oxhttp::Server;
use oxhttp::model::header::{CONTENT_TYPE, HOST, ORIGIN};
use oxhttp::model::{Body, Method, Request, Response, StatusCode};
use pgsim_models::Failure;
use pgsim_workload::Refusal;
use serde::de::DeserializeOwned;

use super::catalogue::Catalogue;
use super::jobs::{Jobs, Limits};
use super::page;
use crate::terminal;

const USUAL_PORT: u16 = 8432;
const MOST_REQUEST_BYTES: u64 = 256 << 10;
const MOST_CONNECTIONS: usize = 128;
const JSON: &str = "application/json";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

struct Lab {
    port: u16,
    index: String,
    jobs: Jobs,
}

/// A content type and a body, or a status and the reason for it.
type Reply = Result<(&'static str, String), (StatusCode, String)>;

pub fn serve(catalogue: &Catalogue, port: Option<u16>, limits: Limits) -> Result<(), Failure> {
    let free = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port))?.local_addr();
    let refuse = |error: std::io::Error| {
        let message = format!("cannot listen on port {}: {}", port.unwrap_or(0), error.kind());
        Refusal::new(message, "choose another with --port, or any that is free with --port 0")
    };
    let address =
        port.map_or_else(|| free(USUAL_PORT).or_else(|_| free(0)), free).map_err(refuse)?;
    let lab = Lab { port: address.port(), index: page::live(catalogue), jobs: Jobs::new(limits) };
    let server = Server::new(move |request| respond(lab.reply(request)));
    let listening = server
        .bind(address)
        .with_max_concurrent_connections(MOST_CONNECTIONS)
        .spawn()
        .map_err(refuse)?;
    terminal::print(&format!("The lab is at http://{address}/ until you press Ctrl-C.\n"))?;
    listening.join().map_err(|error| Failure::Failed(error.to_string()))
}

fn respond(reply: Reply) -> Response<Body> {
    let (status, kind, body) = match reply {
        Ok((kind, body)) => (StatusCode::OK, kind, body),
        Err((status, why)) => (status, "text/plain; charset=utf-8", why),
    };
    Response::builder()
        .status(status)
        .header(CONTENT_TYPE, kind)
        .header("content-security-policy", POLICY)
        .header("x-content-type-options", "nosniff")
        .header("cache-control", "no-store")
        .body(body.into())
        .expect("the headers are valid")
}

fn read<T: DeserializeOwned>(request: &mut Request<Body>) -> Result<T, (StatusCode, String)> {
    if !request
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(JSON.as_bytes()))
    {
        return Err((StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("send {JSON}")));
    }
    let unreadable =
        |why: String| (StatusCode::BAD_REQUEST, format!("cannot read the request: {why}"));
    let (mut bytes, mut body) = (Vec::new(), request.body_mut().take(MOST_REQUEST_BYTES + 1));
    body.read_to_end(&mut bytes).map_err(|error| unreadable(error.to_string()))?;
    if bytes.len() as u64 > MOST_REQUEST_BYTES {
        let why = format!(
            "the request is over the lab's size limit of {} kB\n  help: make rows with \
             generate_series, or give the files to `pgsim bench`",
            MOST_REQUEST_BYTES >> 10
        );
        return Err((StatusCode::PAYLOAD_TOO_LARGE, why));
    }
    serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))
}

impl Lab {
    fn is_ours(&self, authority: &str) -> bool {
        let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "80"));
        ["127.0.0.1", "localhost"].contains(&host) && port == self.port.to_string()
    }

    fn reply(&self, request: &mut Request<Body>) -> Reply {
        let are_ours = |name, prefix| {
            let values = request.headers().get_all(name).into_iter();
            values
                .map(|it| it.to_str().ok()?.strip_prefix(prefix))
                .all(|it| it.is_some_and(|it| self.is_ours(it)))
        };
        if !(request.headers().contains_key(HOST)
            && are_ours(HOST, "")
            && are_ours(ORIGIN, "http://"))
        {
            let why =
                format!("the lab answers only its own page, at http://127.0.0.1:{}/", self.port);
            return Err((StatusCode::FORBIDDEN, why));
        }
        let path = request.uri().path().to_owned();
        let missing = || (StatusCode::NOT_FOUND, "the lab has no such page".to_owned());
        match (request.method().clone(), path.as_str()) {
            (Method::GET, "/") => Ok(("text/html; charset=utf-8", self.index.clone())),
            (Method::GET, path) => page::asset(path).ok_or_else(missing),
            (Method::POST, "/api/start") => match self.jobs.start(&read(request)?) {
                Ok(job) => Ok((JSON, job.to_string())),
                Err(error) => {
                    Err((StatusCode::SERVICE_UNAVAILABLE, format!("cannot start a run: {error}")))
                }
            },
            (Method::POST, "/api/poll") => Ok((JSON, self.jobs.poll(read(request)?))),
            (Method::POST, "/api/cancel") => {
                self.jobs.cancel(read(request)?);
                Ok((JSON, "null".to_owned()))
            }
            _ => Err(missing()),
        }
    }
}
