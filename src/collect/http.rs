//! GET requests to one API. Every address is made from its root, so a token goes to no other host.

use std::cell::Cell;
use std::io::BufReader;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::{Cause, Collection, Failure, Setback};
use crate::time::{Span, Time};

const MOST_BYTES: u64 = 512 << 20;
const MOST_REDIRECTS: usize = 3;
/// What the services' documentation says to wait where no header tells.
const USUAL_LIMIT: Span = Span::MINUTE;

/// What is particular to one API.
pub(crate) struct Api {
    pub name: &'static str,
    /// What a token needs, to follow "it needs".
    pub rights: &'static str,
    /// If its allowance is used up, how long until there is more.
    pub used_up: fn(&Reply<'_>) -> Option<Span>,
}

/// A reply, before its body is read.
pub(crate) struct Reply<'a>(&'a HeaderMap);

impl Reply<'_> {
    fn text(&self, header: &str) -> Option<&str> {
        Some(self.0.get(header)?.to_str().ok()?.trim())
    }

    pub fn seconds(&self, header: &str) -> Option<Span> {
        let seconds: f64 = self.text(header)?.parse().ok()?;
        Some(Span::from_secs(seconds.clamp(0.0, 1e10)))
    }

    pub fn is_zero(&self, header: &str) -> bool {
        self.text(header) == Some("0")
    }

    fn date(&self, header: &str) -> Option<Time> {
        Some(
            chrono::DateTime::parse_from_rfc2822(self.text(header)?)
                .ok()?
                .to_utc()
                .into(),
        )
    }

    /// By the server's own clock, as ours may be off.
    fn time_to(&self, at: Time) -> Span {
        at - self
            .date("date")
            .unwrap_or_else(|| chrono::Utc::now().into())
    }

    /// How long it is until the time that a header gives in seconds since 1970.
    pub fn until(&self, header: &str) -> Option<Span> {
        Some(self.time_to(Time(0) + self.seconds(header)?))
    }

    fn retry_after(&self) -> Option<Span> {
        self.seconds("retry-after")
            .or_else(|| Some(self.time_to(self.date("retry-after")?)))
    }

    /// The query of the next page. The rest of its link may name the server as only a proxy knows it.
    fn next_query(&self) -> Option<String> {
        let headers = self
            .0
            .get_all("link")
            .into_iter()
            .filter_map(|links| links.to_str().ok());
        let mut links = headers
            .flat_map(|links| links.split('<'))
            .filter_map(|link| link.split_once('>'));
        let (next, _) = links.find(|(_, about)| about.contains("rel=\"next\""))?;
        Some(
            next.split_once('?')
                .map_or("", |(_, query)| query)
                .to_owned(),
        )
    }
}

/// What lets the requests in. It has no `Debug`, so that it cannot be printed by mistake.
pub(crate) struct Credentials {
    /// The variable that its token came from, or should have.
    pub variable: &'static str,
    pub authorization: Option<String>,
}

impl Credentials {
    /// From the first of these variables that is set.
    pub fn bearer(variables: &[&'static str]) -> Credentials {
        let found = variables
            .iter()
            .find_map(|&name| Some((name, super::variable(name)?)));
        Credentials {
            variable: found
                .as_ref()
                .map(|&(name, _)| name)
                .or(variables.first().copied())
                .unwrap_or_default(),
            authorization: found.map(|(_, token)| format!("Bearer {token}")),
        }
    }
}

/// An API's address.
pub(crate) struct Root {
    /// Its scheme, host and port.
    origin: String,
    pub host: String,
    pub path: String,
    is_loopback: bool,
}

impl Root {
    /// No message quotes the text, as it may hold a password.
    pub fn parse(url: &str) -> Result<Root, Failure> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.query().is_none());
        let parts = uri
            .as_ref()
            .and_then(|uri| Some((uri.scheme_str()?, uri.authority()?, uri.path())));
        let Some((scheme @ ("http" | "https"), authority, path)) = parts else {
            return Err(Failure::usage(
                "the API's address is not valid: give --url one such as https://ci.example.com",
            ));
        };
        if authority.as_str().contains('@') {
            return Err(Failure::usage(
                "the API's address holds a user or a password: take that out, and set the token's variable",
            ));
        }
        let host = authority.host().to_lowercase();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        Ok(Root {
            origin: format!("{scheme}://{}", authority.as_str().to_lowercase()),
            is_loopback: host == "localhost" || address.is_ok_and(|address| address.is_loopback()),
            host,
            path: path.trim_end_matches('/').to_owned(),
        })
    }

    /// People give the server's address as often as the API's.
    pub fn ending_in(mut self, path: &str) -> Root {
        if !self.path.ends_with(path) {
            self.path += path;
        }
        self
    }

    /// Whether a token can go there unread.
    pub fn check_is_private(&self) -> Result<(), Failure> {
        match self.origin.starts_with("https:") || self.is_loopback {
            true => Ok(()),
            false => Err(Failure::usage(format!(
                "a token is never sent over plain HTTP: give --url an https:// address for {}, or reach \
                 it through a tunnel on localhost",
                self.host
            ))),
        }
    }
}

/// One part of a path.
pub(crate) fn escaped(part: &str) -> String {
    String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())).replace('+', "%20")
}

pub(crate) fn query(pairs: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs)
        .finish()
}

pub(crate) struct Page<T> {
    pub body: T,
    /// The query of the page after it.
    pub next: Option<String>,
}

pub(crate) struct Client<'a> {
    pub root: Root,
    run: &'a Collection<'a>,
    api: &'static Api,
    agent: Agent,
    headers: HeaderMap,
    variable: &'static str,
    /// The last reply used up the allowance for this long.
    owed_wait: Cell<Option<Span>>,
}

impl<'a> Client<'a> {
    pub fn new(
        run: &'a Collection<'a>,
        api: &'static Api,
        root: Root,
        credentials: Credentials,
    ) -> Result<Client<'a>, Failure> {
        #[allow(
            deprecated,
            reason = "the provider with post-quantum ciphers takes minutes more to build"
        )]
        let ciphers = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(ciphers);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(ureq::Proxy::try_from_env().filter(|_| !root.is_loopback))
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(150)))
            .timeout_global(Some(Duration::from_secs(600)))
            .user_agent(concat!("idlewise/", env!("CARGO_PKG_VERSION")))
            .accept("application/json")
            .tls_config(tls.build());
        let mut client = Client {
            root,
            run,
            api,
            agent: config.build().into(),
            headers: HeaderMap::new(),
            variable: credentials.variable,
            owed_wait: Cell::new(None),
        };
        if let Some(authorization) = credentials.authorization {
            client.add_header("authorization", &authorization, true)?;
        }
        Ok(client)
    }

    pub fn add_header(&mut self, name: &str, value: &str, is_secret: bool) -> Result<(), Failure> {
        if is_secret {
            self.root.check_is_private()?;
        }
        let (Ok(name), Ok(value)) = (
            HeaderName::try_from(name.trim()),
            HeaderValue::try_from(value.trim()),
        ) else {
            return Err(Failure::usage(
                "a token or a header holds a character that HTTP forbids: copy it again",
            ));
        };
        self.headers.insert(name, value);
        Ok(())
    }

    /// `path` is below the root, and starts with a slash.
    pub fn get<T: DeserializeOwned>(&self, path: &str, query: &str) -> Result<Page<T>, Failure> {
        self.get_within(self.run.retries, path, query)
    }

    /// For a request that can be made smaller, which is the better remedy for one that fails twice.
    pub fn get_once_more<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &str,
    ) -> Result<Page<T>, Failure> {
        self.get_within(self.run.retries.min(1), path, query)
    }

    fn get_within<T: DeserializeOwned>(
        &self,
        retries: u32,
        path: &str,
        query: &str,
    ) -> Result<Page<T>, Failure> {
        let url = format!("{}{}{path}?{query}", self.root.origin, self.root.path);
        self.run.retry(self.api.name, retries, || {
            self.attempt(url.trim_end_matches('?'))
        })
    }

    /// Gives `take` each numbered page of a list, for as long as it says to go on. Where pages are too large for
    /// the service, it starts again with smaller ones.
    pub fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &str,
        mut size: u32,
        mut take: impl FnMut(T) -> Result<bool, Failure>,
    ) -> Result<(), Failure> {
        let mut number = 1;
        loop {
            let paged = format!("{query}&per_page={size}&page={number}");
            let get = if size > 1 {
                Client::get_once_more
            } else {
                Client::get
            };
            match get(self, path, paged.trim_start_matches('&')) {
                Err(failure) if failure.cause == Cause::Down && size > 1 => {
                    (size, number) = (size / 2, 1)
                }
                Err(failure) => return Err(failure),
                Ok(Page { body, next }) => match take(body)? && next.is_some() {
                    true => number += 1,
                    false => return Ok(()),
                },
            }
        }
    }

    fn attempt<T: DeserializeOwned>(&self, url: &str) -> Result<Page<T>, Setback> {
        if let Some(length) = self.owed_wait.take() {
            self.run.wait_for_limit(self.api.name, length);
        }
        let mut response = self.call(url)?;
        if !response.status().is_success() {
            return Err(self.setback(&mut response));
        }
        let reply = Reply(response.headers());
        self.owed_wait
            .set((self.api.used_up)(&reply).filter(|&length| length > Span::ZERO));
        let (name, next) = (self.api.name, reply.next_query());
        let body = response
            .into_body()
            .into_with_config()
            .limit(MOST_BYTES)
            .reader();
        match serde_json::from_reader(BufReader::new(body)) {
            Ok(body) => Ok(Page { body, next }),
            Err(error) if error.is_data() => Err(Setback::Final(Failure::new(
                Cause::Rejected,
                format!(
                    "the answer is not in the form that {name} documents: check that --url is the root of its API"
                ),
            ))),
            Err(error) if error.is_syntax() => Err(Setback::Passing(
                format!("{name}'s answer is not JSON, as with a wrong --url or a page to sign in"),
                Span::ZERO,
            )),
            Err(_) => Err(Setback::Passing(
                format!("{name}'s answer was cut short"),
                Span::ZERO,
            )),
        }
    }

    /// Follows a redirect only on the same server, as for a repository that was renamed.
    fn call(&self, url: &str) -> Result<Response<Body>, Setback> {
        let (mut url, origin) = (url.to_owned(), &self.root.origin);
        for _ in 0..=MOST_REDIRECTS {
            let request = (self.headers.iter())
                .fold(self.agent.get(&url), |request, (name, value)| {
                    request.header(name, value)
                });
            let response = request.call().map_err(|error| self.unreachable(&error))?;
            let target = Reply(response.headers())
                .text("location")
                .map(str::to_owned);
            let Some(target) = target.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            let path = target.strip_prefix(origin).unwrap_or(&target);
            if !path.starts_with('/') || path.starts_with("//") {
                break;
            }
            url = format!("{origin}{path}");
        }
        let why = format!(
            "{} redirects to another address, to which no token is sent: give --url the root of its API",
            self.root.host
        );
        Err(Setback::Final(Failure::new(Cause::Rejected, why)))
    }

    fn unreachable(&self, error: &ureq::Error) -> Setback {
        let why = format!("{} cannot be reached ({error})", self.root.host);
        match why.contains("certificate") {
            true => Setback::Final(Failure::new(
                Cause::Fatal,
                format!("{why}: add its authority to the system's, or name it in SSL_CERT_FILE"),
            )),
            false => Setback::Passing(why, Span::ZERO),
        }
    }

    fn setback(&self, response: &mut Response<Body>) -> Setback {
        let (
            status,
            Api {
                name,
                rights,
                used_up,
            },
        ) = (response.status().as_u16(), self.api);
        let words = response
            .body_mut()
            .with_config()
            .limit(64 << 10)
            .lossy_utf8(true)
            .read_to_string();
        let speaks_of_limit = words.is_ok_and(|words| words.to_lowercase().contains("rate limit"));
        let reply = Reply(response.headers());
        let wait = reply.retry_after().or(used_up(&reply));
        let token = match self.headers.contains_key("authorization") {
            true => format!("the token in {}", self.variable),
            false => format!("a request with no token, as {} is not set", self.variable),
        };
        let (cause, why) = match status {
            429 => return Setback::Limit(wait.unwrap_or(USUAL_LIMIT)),
            403 if wait.is_some() || speaks_of_limit => {
                return Setback::Limit(wait.unwrap_or(USUAL_LIMIT));
            }
            408 | 500.. => {
                return Setback::Passing(
                    format!("{name} answered {status}"),
                    reply.retry_after().unwrap_or_default(),
                );
            }
            401 => (
                Cause::Fatal,
                format!("{name} does not accept {token}: it needs a valid one with {rights}"),
            ),
            403 => (
                Cause::Denied,
                format!("{name} refuses {token}: it needs {rights}"),
            ),
            404 | 410 => (
                Cause::NotFound,
                format!(
                    "{name} has no such thing, or hides it from {token}: check the name, and that the token has {rights}"
                ),
            ),
            _ => (
                Cause::Rejected,
                format!("{name} rejects the request with {status}: check the flags"),
            ),
        };
        Setback::Final(Failure::new(cause, why))
    }
}
