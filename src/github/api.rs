//! GitHub's REST API. The token goes to the API's origin and nowhere else.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::runner;
use crate::error::{Context, Failure, Result};

/// GitHub itself gives up on a request after 10 seconds.
const TIMEOUT: Duration = Duration::from_secs(12);
/// How long a rate limit is taken to hold, if GitHub does not say.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);
const MOST_REASON_CHARACTERS: usize = 300;
const MOST_REDIRECTS: usize = 5;
const MOST_PAGES: usize = 100;
/// A page of 100 of the longest comments, with room for JSON's escapes.
const MOST_BODY_BYTES: u64 = 64 << 20;

pub struct Api {
    agent: Agent,
    /// With its path, which is `/api/v3` on Enterprise Server.
    root: String,
    origin: String,
    token: String,
    /// `/repos/OWNER/NAME`.
    pub repo: String,
}

/// Why a call gave no answer that can be used.
#[derive(Debug)]
pub enum ApiFault {
    /// It may pass, and not before `wait` is over.
    Passing {
        why: String,
        wait: Duration,
    },
    Refused {
        status: u16,
        message: String,
    },
    Unusable(String),
}

struct Reply {
    body: Vec<u8>,
    next_page: Option<String>,
}

impl Api {
    /// There is no default address: a token is never sent to a host that nobody named.
    pub fn of_this_job() -> Result<Self> {
        let token = runner::variable("GITHUB_TOKEN").ok_or_else(|| {
            Failure::input("GITHUB_TOKEN is not set").hint("set it, or turn the comment off")
        })?;
        let (root, repo) =
            (runner::require("GITHUB_API_URL")?, runner::require("GITHUB_REPOSITORY")?);
        Self::new(&root, &repo, token, proxy(&root)?, TIMEOUT)
    }

    fn new(
        root: &str,
        repo: &str,
        token: String,
        proxy: Option<Proxy>,
        timeout: Duration,
    ) -> Result<Self> {
        let origin = origin(root).ok_or_else(|| {
            Failure::input("GITHUB_API_URL is not an address")
                .hint("leave it as the runner sets it")
        })?;
        #[allow(deprecated, reason = "ring lacks only post-quantum key exchange, and builds fast")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(proxy)
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            // ureq would turn a redirected POST into a GET.
            .max_redirects(0)
            .user_agent(concat!("caveat/", env!("CARGO_PKG_VERSION")));
        let (root, repo) = (root.trim_end_matches('/').to_owned(), format!("/repos/{repo}"));
        Ok(Self { agent: config.build().new_agent(), root, origin, token, repo })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiFault> {
        self.send(Method::GET, path, None)?.json()
    }

    /// Every page of a list.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, ApiFault> {
        let (mut items, mut url) = (Vec::new(), format!("{}{path}", self.root));
        for _ in 0..MOST_PAGES {
            let reply = self.call(&Method::GET, url, None)?;
            items.extend(reply.json::<Vec<T>>()?);
            match reply.next_page {
                Some(next) => url = next,
                None => return Ok(items),
            }
        }
        Err(ApiFault::Unusable(format!("GitHub's list goes on past {MOST_PAGES} pages")))
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T, ApiFault> {
        self.send(Method::POST, path, Some(body))?.json()
    }

    pub fn patch(&self, path: &str, body: &Value) -> Result<(), ApiFault> {
        self.send(Method::PATCH, path, Some(body)).map(drop)
    }

    pub fn delete(&self, path: &str) -> Result<(), ApiFault> {
        self.send(Method::DELETE, path, None).map(drop)
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply, ApiFault> {
        self.call(&method, format!("{}{path}", self.root), body)
    }

    fn call(
        &self,
        method: &Method,
        mut url: String,
        body: Option<&Value>,
    ) -> Result<Reply, ApiFault> {
        for _ in 0..=MOST_REDIRECTS {
            if url.starts_with('/') {
                url.insert_str(0, &self.origin);
            }
            if origin(&url).as_ref() != Some(&self.origin) {
                let why = "GitHub's answer leads away from GITHUB_API_URL, and was not followed";
                return Err(ApiFault::Unusable(why.into()));
            }
            let (status, headers, body) = self.exchange(method, &url, body).map_err(|error| {
                let why = match error {
                    ureq::Error::Timeout(_) => "GitHub did not answer in time".into(),
                    other => self.without_token(&format!("cannot reach GitHub: {other}")),
                };
                ApiFault::Passing { why, wait: Duration::ZERO }
            })?;
            match (status, header(&headers, "location")) {
                (200..=299, _) => return Ok(Reply { body, next_page: next_page(&headers) }),
                (301 | 302 | 307 | 308, Some(location)) => url = location.to_owned(),
                _ => return Err(self.fault(status, &headers, &body)),
            }
        }
        Err(ApiFault::Unusable(format!("GitHub redirected more than {MOST_REDIRECTS} times")))
    }

    fn exchange(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<(u16, HeaderMap, Vec<u8>), ureq::Error> {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28");
        let response = match body {
            Some(body) => {
                let request = request.header("Content-Type", "application/json");
                self.agent.run(request.body(body.to_string())?)?
            }
            None => self.agent.run(request.body(())?)?,
        };
        let (head, body) = response.into_parts();
        let body = body.into_with_config().limit(MOST_BODY_BYTES).read_to_vec()?;
        Ok((head.status.as_u16(), head.headers, body))
    }

    fn fault(&self, status: u16, headers: &HeaderMap, body: &[u8]) -> ApiFault {
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let message = self.without_token(&reason(&body));
        let message: String = message.chars().take(MOST_REASON_CHARACTERS).collect();
        let asked = asked_wait(headers);
        let is_limit = asked.is_some() || message.to_lowercase().contains("rate limit");
        if status == 429 || (status == 403 && is_limit) {
            let wait = asked.unwrap_or(RATE_LIMIT_WAIT);
            let why = format!("GitHub's rate limit holds for another {} s", wait.as_secs());
            ApiFault::Passing { why, wait }
        } else if status >= 500 {
            let why = format!("GitHub answered {status}");
            ApiFault::Passing { why, wait: asked.unwrap_or_default() }
        } else {
            ApiFault::Refused { status, message }
        }
    }

    fn without_token(&self, text: &str) -> String {
        text.replace(&self.token, "***")
    }
}

impl Reply {
    fn json<T: DeserializeOwned>(&self) -> Result<T, ApiFault> {
        serde_json::from_slice(&self.body)
            .map_err(|_| ApiFault::Unusable("the answer is not what GitHub's API describes".into()))
    }
}

impl From<ApiFault> for Failure {
    fn from(fault: ApiFault) -> Self {
        let (status, message) = match fault {
            ApiFault::Passing { why, .. } => {
                return Self::input(why).hint("run the job again later");
            }
            ApiFault::Unusable(why) => return Self::input(why),
            ApiFault::Refused { status, message } => (status, message),
        };
        let refused = Self::input(format!("GitHub answered {status} ({message})"));
        match status {
            403 if message.contains("locked") => refused.hint("unlock the conversation"),
            403 | 404 => refused.hint(
                "the token needs `pull-requests: write`; a fork's is always read-only, so use \
                 the two-workflow recipe for forks",
            ),
            401 => refused.hint("give a token that is valid"),
            _ => refused,
        }
    }
}

/// A 422 says only "Validation Failed" in `message`, and what failed in `errors`.
fn reason(body: &Value) -> String {
    let details = body["errors"].as_array().into_iter().flatten().map(|error| {
        let coded = || ["field", "code"].iter().filter_map(|key| error[key].as_str());
        let said = error.as_str().or(error["message"].as_str());
        said.map_or_else(|| coded().collect::<Vec<_>>().join(" "), str::to_owned)
    });
    let message = body["message"].as_str().unwrap_or("no reason given").to_owned();
    let parts = std::iter::once(message).chain(details).filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(": ")
}

/// Scheme, host and port, in one spelling.
fn origin(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    let (scheme, usual) = [("https", 443), ("http", 80)]
        .into_iter()
        .find(|(scheme, _)| url.scheme_str() == Some(scheme))?;
    let port = url.port_u16().filter(|port| *port != usual).map(|port| format!(":{port}"));
    Some(format!("{scheme}://{}{}", url.host()?.to_lowercase(), port.unwrap_or_default()))
}

/// As the runner chooses it: by the scheme, and in lower case before upper. ureq does neither.
fn proxy(url: &str) -> Result<Option<Proxy>> {
    let read = |name: &str| runner::variable(name).or(runner::variable(&name.to_uppercase()));
    let name = if url.starts_with("https:") { "https_proxy" } else { "http_proxy" };
    let Some(address) = read(name) else { return Ok(None) };
    let doing = format!("cannot use {name}");
    let named = Proxy::new(&address).context(&doing)?;
    let mut proxy = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(username) = named.username() {
        proxy = proxy.username(username).password(named.password().unwrap_or_default());
    }
    for host in read("no_proxy").unwrap_or_default().split(',').map(str::trim) {
        // To the runner, a bare name stands for its subdomains too.
        if !host.is_empty() {
            proxy = proxy.no_proxy(host).no_proxy(&format!(".{host}"));
        }
    }
    proxy.build().map(Some).context(&doing)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn next_page(headers: &HeaderMap) -> Option<String> {
    let mut links = header(headers, "link")?.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.contains("rel=\"next\"")).map(|(url, _)| url.to_owned())
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let seconds = |name| header(headers, name)?.parse().ok().map(Duration::from_secs);
    seconds("retry-after").or_else(|| {
        seconds("x-ratelimit-remaining").filter(Duration::is_zero)?;
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?;
        Some(seconds("x-ratelimit-reset")?.saturating_sub(now))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_never_answers_is_given_up_on() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        for scheme in ["http", "https"] {
            let root = format!("{scheme}://{}", silent.local_addr().unwrap());
            let api = Api::new(&root, "o/r", "token".into(), None, Duration::from_millis(50));
            let failure = Failure::from(api.unwrap().get::<Value>("/user").unwrap_err());
            assert_eq!(failure.message, "GitHub did not answer in time");
        }
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let api = origin("https://api.example.invalid/api/v3");
        assert_eq!(origin("https://API.example.invalid:443/other"), api);
        for other in [
            "http://api.example.invalid",
            "https://api.example.invalid:8443",
            "https://api.example.invalid.other.invalid",
            "https://api.example.invalid@other.invalid",
        ] {
            assert_ne!(origin(other), api, "{other}");
        }
    }
}
