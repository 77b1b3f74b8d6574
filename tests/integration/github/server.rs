//! As much of GitHub's API as caveat uses, on a loopback port. It keeps state, and pages.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response};

pub const TOKEN: &str = "ghs_made_up_for_the_tests";
pub const BOT: &str = "github-actions[bot]";

pub struct Server {
    /// With a path, as on Enterprise Server.
    pub url: String,
    http: Arc<tiny_http::Server>,
    state: Arc<Mutex<State>>,
}

type Meddler = Box<dyn FnMut(&mut State, &Call) -> Option<Answer> + Send>;

#[derive(Default)]
pub struct State {
    pub comments: Vec<Value>,
    pub pulls: Vec<Value>,
    /// Whom the token writes as. `/user` refuses a bot's.
    pub login: String,
    /// Each request's method and path.
    pub calls: Vec<String>,
    url: String,
    last_id: u64,
    meddler: Option<Meddler>,
}

pub struct Call {
    pub method: String,
    /// Below the API's root, with the query.
    pub path: String,
    body: Value,
}

pub struct Answer(u16, Value, Vec<(&'static str, String)>);

impl Answer {
    pub fn error(status: u16, message: &str) -> Self {
        Self(status, json!({"message": message}), Vec::new())
    }

    pub fn with(mut self, header: &'static str, value: impl ToString) -> Self {
        self.2.insert(0, (header, value.to_string()));
        self
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self(status, body, Vec::new())
    }
}

impl Server {
    pub fn start() -> Self {
        let http = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let url = format!("http://{}/api/v3", http.server_addr());
        let state =
            State { url: url.clone(), login: BOT.into(), last_id: 1 << 40, ..State::default() };
        let state = Arc::new(Mutex::new(state));
        let (listener, shared) = (http.clone(), state.clone());
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let Answer(status, body, headers) = shared.lock().unwrap().receive(&mut request);
                let mut response = Response::from_string(body.to_string()).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                let _ = request.respond(response);
            }
        });
        Self { url, http, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Lets `meddler` see each call first, and answer it.
    pub fn meddle(
        &self,
        meddler: impl FnMut(&mut State, &Call) -> Option<Answer> + Send + 'static,
    ) {
        self.state().meddler = Some(Box::new(meddler));
    }

    pub fn bodies(&self) -> Vec<String> {
        let body = |comment: &Value| comment["body"].as_str().unwrap_or_default().to_owned();
        self.state().comments.iter().map(body).collect()
    }

    pub fn only_comment(&self) -> String {
        let [body] = self.bodies().try_into().expect("exactly one comment");
        body
    }

    pub fn count(&self, method: &str) -> usize {
        self.state().calls.iter().filter(|call| call.starts_with(method)).count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.http.unblock();
    }
}

impl State {
    pub fn add_comment(&mut self, login: &str, body: &str) -> Value {
        self.last_id += 1;
        let comment = json!({"id": self.last_id, "user": {"login": login}, "body": body});
        self.comments.push(comment.clone());
        comment
    }

    /// What GitHub would do. Only pull request 7 has a conversation.
    pub fn carry_out(&mut self, Call { method, path, body }: &Call) -> Answer {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let parameter = |name| query.split('&').find_map(|pair: &str| pair.strip_prefix(name));
        let route =
            path.trim_start_matches("/repos/acme/shop").trim_start_matches("/repositories/1");
        let text = body["body"].as_str().unwrap_or_default();
        if text.len() > 65_536 {
            return Answer::error(422, "Body is too long (maximum is 65536 characters)");
        }
        let last = route.rsplit('/').next().and_then(|id| id.parse::<u64>().ok());
        let comment = self.comments.iter().position(|it| it["id"].as_u64() == last);
        let comment = comment.filter(|_| route.starts_with("/issues/comments/"));
        match (method.as_str(), route, comment) {
            ("GET", "/user", _) if self.login.ends_with("[bot]") => {
                Answer::error(403, "Resource not accessible by integration")
            }
            ("GET", "/user", _) => Answer::json(200, json!({"login": self.login})),
            ("GET", "/pulls/7", _) => Answer::json(200, self.pulls[0].clone()),
            ("GET", "/pulls", _) => {
                let head = parameter("head=").map(|head| head.replace("%23", "#"));
                let found = self.pulls.iter().filter(|it| it["head"]["label"] == json!(head));
                Answer::json(200, found.cloned().collect())
            }
            ("GET", "/issues/7/comments", _) => {
                let number = |name, usual| parameter(name).map_or(usual, |it| it.parse().unwrap());
                let (size, page): (usize, _) =
                    (number("per_page=", 30).min(100), number("page=", 1));
                let items = self.comments.iter().skip(size * (page - 1)).take(size);
                let answer = Answer::json(200, items.cloned().collect());
                let link = |page, relation| {
                    let list = format!("{}/repositories/1{route}", self.url);
                    format!("<{list}?per_page={size}&page={page}>; rel=\"{relation}\"")
                };
                match size * page < self.comments.len() {
                    true => {
                        answer.with("Link", [link(1, "first"), link(page + 1, "next")].join(", "))
                    }
                    false => answer,
                }
            }
            ("POST", "/issues/7/comments", _) => {
                Answer::json(201, self.add_comment(&self.login.clone(), text))
            }
            ("PATCH", _, Some(at)) => {
                self.comments[at]["body"] = text.into();
                Answer::json(200, self.comments[at].clone())
            }
            ("DELETE", _, Some(at)) => Answer::json(204, self.comments.remove(at)),
            _ => Answer::error(404, "Not Found"),
        }
    }

    fn receive(&mut self, request: &mut tiny_http::Request) -> Answer {
        let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let has = |name: &'static str, start: &str| {
            let mut headers = request.headers().iter();
            headers.any(|it| it.field.equiv(name) && it.value.as_str().starts_with(start))
        };
        self.calls.push(format!("{} {}", request.method(), request.url()));
        let Some(path) = request.url().strip_prefix("/api/v3") else {
            return Answer::error(404, "Not Found");
        };
        if !has("Authorization", &format!("Bearer {TOKEN}")) {
            return Answer::error(401, "Bad credentials");
        } else if !has("User-Agent", "caveat/") || !has("X-GitHub-Api-Version", "2022-11-28") {
            return Answer::error(400, "Bad headers");
        }
        let call = Call { method: request.method().to_string(), path: path.to_owned(), body };
        let mut meddler = self.meddler.take();
        let answer = meddler.as_mut().and_then(|meddler| meddler(self, &call));
        self.meddler = meddler;
        answer.unwrap_or_else(|| self.carry_out(&call))
    }
}
