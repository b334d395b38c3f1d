//! A server on loopback with a clock of its own, which can fail, hang and go down.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};

pub struct Request {
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub now: i64,
}

impl Request {
    pub fn get(&self, key: &str) -> Option<&str> {
        let mut pairs = self.query.iter().chain(&self.headers);
        pairs.find(|(own, _)| own == key).map(|(_, value)| &**value)
    }

    pub fn number(&self, key: &str, usual: usize) -> usize {
        self.get(key)
            .map_or(usual, |number| number.parse().unwrap())
    }

    pub fn parts(&self) -> Vec<&str> {
        self.path.split('/').skip(1).collect()
    }

    /// The numbered page that it asks for, with a link to any next one. `wrap` makes the body.
    pub fn page(&self, items: Vec<Value>, wrap: impl Fn(Value) -> Value) -> Reply {
        let (size, page) = (self.number("per_page", 30).min(100), self.number("page", 1));
        let reply = Reply::ok(wrap(
            items
                .iter()
                .skip((page - 1) * size)
                .take(size)
                .cloned()
                .collect(),
        ));
        match items.len() > page * size {
            true => reply.with(
                "Link",
                format!(
                    "<https://elsewhere.invalid{}?page={}>; rel=\"next\"",
                    self.path,
                    page + 1
                ),
            ),
            false => reply,
        }
    }
}

#[derive(Clone)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Reply {
    pub fn ok(body: Value) -> Reply {
        Reply {
            status: 200,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    /// Some services repeat what they were sent.
    pub fn error(status: u16) -> Reply {
        Reply {
            status,
            ..Reply::ok(json!({"message": super::SECRET}))
        }
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Reply {
        self.headers.push((header, value.to_string()));
        self
    }
}

#[derive(Default)]
pub struct State {
    pub now: i64,
    pub requests: Vec<String>,
    /// It now and then fails, cuts an answer short, or sets a limit.
    pub is_flaky: bool,
    pub is_down_after: Option<usize>,
    hang: Option<(usize, mpsc::Sender<()>)>,
}

pub struct StandIn {
    pub url: String,
    state: Arc<Mutex<State>>,
}

type Handler = dyn Fn(&Request) -> Reply + Send + Sync;

impl StandIn {
    /// While it is flaky, one request in `period` goes wrong, in each way in turn.
    pub fn start(
        period: usize,
        limit: Reply,
        handler: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> StandIn {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State {
            now: super::night(10),
            ..State::default()
        }));
        let (shared, handler) = (state.clone(), Arc::new(handler));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, handler, limit) = (shared.clone(), handler.clone(), limit.clone());
                std::thread::spawn(move || serve(stream, &state, &*handler, period, limit));
            }
        });
        StandIn { url, state }
    }

    pub fn set<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().unwrap())
    }

    pub fn now(&self) -> i64 {
        self.set(|state| state.now)
    }

    pub fn take_requests(&self) -> Vec<String> {
        self.set(|state| std::mem::take(&mut state.requests))
    }

    /// The request after so many more gets no answer. The receiver hears when it has come.
    pub fn hang_after(&self, requests: usize) -> mpsc::Receiver<()> {
        let (sender, receiver) = mpsc::channel();
        self.set(|state| state.hang = Some((state.requests.len() + requests + 1, sender)));
        receiver
    }
}

fn serve(
    mut stream: TcpStream,
    state: &Mutex<State>,
    handler: &Handler,
    period: usize,
    limit: Reply,
) -> Option<()> {
    let mut lines = BufReader::new(stream.try_clone().ok()?)
        .lines()
        .map_while(Result::ok);
    let first = lines.next()?;
    let target = first
        .strip_prefix("GET ")
        .expect("collect only ever reads")
        .split(' ')
        .next()?;
    let header = |line: String| {
        line.split_once(": ")
            .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
    };
    let headers = lines.by_ref().map_while(header).collect();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut state = state.lock().unwrap();
    state.requests.push(target.to_owned());
    let count = state.requests.len();
    if let Some((_, sender)) = state.hang.take_if(|(at, _)| *at == count) {
        drop(state);
        sender.send(()).ok()?;
        return lines.next().map(drop);
    }
    let request = Request {
        path: path.into(),
        query: form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect(),
        headers,
        now: state.now,
    };
    let trouble = (state.is_flaky && count.is_multiple_of(period)).then_some(count / period % 3);
    let is_down = state.is_down_after.is_some_and(|last| count > last);
    drop(state);
    let reply = match trouble {
        _ if is_down => Reply::error(503),
        Some(0) => Reply::error(502),
        Some(1) => limit,
        _ => handler(&request),
    };
    let headers = String::from_iter(
        reply
            .headers
            .iter()
            .map(|(key, value)| format!("{key}: {value}\r\n")),
    );
    let Reply { status, body, .. } = reply;
    let sent = &body.as_bytes()[..if trouble == Some(2) {
        body.len() / 2
    } else {
        body.len()
    }];
    let head = format!(
        "HTTP/1.1 {status} -\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all(&[head.as_bytes(), sent].concat()).ok()
}
