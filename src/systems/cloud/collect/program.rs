//! Calls of the `aws` program.

use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::collect::http::Root;
use crate::collect::{Cause, Collection, Failure, Feed, Kind, Setback, variable};
use crate::time::Span;

/// The program holds all that it has fetched until it ends, so each call is for no more than this.
const ITEMS_A_CALL: &str = "1000";
/// It has been trying for a while already when it gives up.
const THROTTLED_FOR: Span = Span::secs(5);

/// One region of the account that the credentials are for.
pub(in crate::systems) struct Region<'a> {
    /// Within the export. Two accounts have regions of the same names.
    pub folder: String,
    name: String,
    run: &'a Collection<'a>,
}

#[derive(Deserialize)]
struct Paged<T> {
    #[serde(rename = "NextToken")]
    next_token: Option<String>,
    #[serde(flatten)]
    page: T,
}

#[derive(Deserialize)]
struct Identity {
    #[serde(rename = "Account")]
    account: String,
}

impl<'a> Region<'a> {
    pub fn all(run: &'a Collection<'a>) -> Result<Vec<Region<'a>>, Failure> {
        if let Some(root) = run.url.map(Root::parse).transpose()? {
            root.check_is_private()?;
        }
        let names = match run.values("region") {
            [] => vec![usual_region()?],
            names => names.to_vec(),
        };
        let in_account = |name: String| {
            let region = Region {
                folder: String::new(),
                name,
                run,
            };
            let Identity { account } = region.call(["sts", "get-caller-identity"], &[])?;
            Ok(Region {
                folder: format!("{account}/{}", region.name),
                ..region
            })
        };
        names.into_iter().map(in_account).collect()
    }

    /// Brings one list of each region up to date.
    pub(super) fn each_feed<S: Default + serde::Serialize + DeserializeOwned>(
        run: &'a Collection<'a>,
        regions: &[Region<'_>],
        (part, kind): (&str, Kind),
        fetch: fn(&Region<'_>, &mut Feed<'_, S>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let name = |region: &Region<'_>| format!("{}/{part}", region.folder);
        run.each_feed(&kind, regions.iter().map(name), |feed| {
            let region = regions.iter().find(|region| name(region) == feed.name);
            region.map_or(Ok(()), |region| fetch(region, feed))
        })
    }

    pub(super) fn group_tags(&self) -> &[&'static str] {
        &self.run.group_tags
    }

    pub fn pages<T: DeserializeOwned>(
        &self,
        operation: [&str; 2],
        arguments: &[String],
        mut take: impl FnMut(T) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut next = None;
        loop {
            let paging = [format!("--max-items={ITEMS_A_CALL}")]
                .into_iter()
                .chain(next);
            let answer: Paged<T> = self.call(
                operation,
                &Vec::from_iter(arguments.iter().cloned().chain(paging)),
            )?;
            take(answer.page)?;
            let Some(token) = answer.next_token else {
                return Ok(());
            };
            next = Some(format!("--starting-token={token}"));
        }
    }

    fn call<T: DeserializeOwned>(
        &self,
        operation: [&str; 2],
        arguments: &[String],
    ) -> Result<T, Failure> {
        self.run.retry("AWS", self.run.retries, || {
            let mut command = program();
            command
                .args(operation)
                .args(arguments)
                .args(["--output=json", &format!("--region={}", self.name)]);
            command.args(self.run.url.map(|url| format!("--endpoint-url={url}")));
            let output = output_of(&mut command).map_err(Setback::Final)?;
            if !output.status.success() {
                return Err(setback(operation, &String::from_utf8_lossy(&output.stderr)));
            }
            serde_json::from_slice(&output.stdout).map_err(|_| {
                let why = format!(
                    "`aws {}` printed something other than its documented JSON",
                    operation.join(" ")
                );
                Setback::Passing(why, Span::ZERO)
            })
        })
    }
}

fn program() -> Command {
    let mut command = Command::new("aws");
    command
        .stdin(Stdio::null())
        .env("AWS_PAGER", "")
        .env("AWS_CLI_AUTO_PROMPT", "off");
    // CloudTrail allows two requests a second for a whole account.
    for (name, value) in [("AWS_RETRY_MODE", "adaptive"), ("AWS_MAX_ATTEMPTS", "8")] {
        command.env(name, variable(name).unwrap_or(value.into()));
    }
    command
}

fn output_of(command: &mut Command) -> Result<Output, Failure> {
    command.output().map_err(|error| {
        Failure::new(Cause::Fatal, format!("the `aws` program cannot be run ({error}): install the AWS command line, and put it on the PATH"))
    })
}

fn usual_region() -> Result<String, Failure> {
    if let Some(region) = variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION")) {
        return Ok(region);
    }
    let output = output_of(program().args(["configure", "get", "region"]))?;
    let region = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    Some(region)
        .filter(|region| !region.is_empty())
        .ok_or_else(|| Failure::usage("no region is set: give --region"))
}

/// Of the program's words only the error's code is passed on, as the rest can name a person.
fn setback([service, operation]: [&str; 2], said: &str) -> Setback {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| crate::error::pattern(r"An error occurred \(([\w.]{1,60})\)"));
    let code = CODE
        .captures(said)
        .and_then(|found| found.get(1))
        .map_or("", |code| code.as_str());
    let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
    let says = |words: &[&str]| {
        code.is_empty() && words.iter().any(|word| said.to_lowercase().contains(word))
    };
    let right: String = operation
        .split('-')
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect();
    let (cause, why) = match () {
        _ if has(&["Throttl", "RequestLimitExceeded", "TooManyRequests"]) => return Setback::Limit(THROTTLED_FOR),
        _ if has(&["AccessDenied", "Unauthorized"]) => (
            Cause::Denied,
            format!("AWS refuses these credentials: they need {service}:{right}, or leave this part out with --only"),
        ),
        _ if has(&["Token", "Signature", "UnrecognizedClient", "AuthFailure"]) && !has(&["NextToken"])
            || says(&["credentials", "sso", "profile"]) =>
        {
            (Cause::Fatal, "AWS has no valid credentials: sign in, and try them with `aws sts get-caller-identity`".into())
        }
        _ if says(&["unknown options"]) => (Cause::Rejected, "the `aws` program is too old: install one of January 2026 or later".into()),
        _ if has(&["Validation", "Invalid"]) && !has(&["NextToken"]) => (Cause::Rejected, format!("AWS rejects {service}:{right} with {code}")),
        _ => {
            let code = Some(code).filter(|code| !code.is_empty()).unwrap_or("no answer");
            return Setback::Passing(format!("`aws {service} {operation}` failed with {code}"), Span::ZERO);
        }
    };
    Setback::Final(Failure::new(cause, why))
}
