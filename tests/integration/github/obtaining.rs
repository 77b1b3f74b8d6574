//! Where the action gets caveat from.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use tiny_http::Response;

use super::action::step_command;
use super::{Job, Step};

const ARCHIVE: &str = "caveat-x86_64-unknown-linux-gnu.tar.gz";
const RELEASED: &str = "#!/bin/sh\necho caveat released\n";

/// A release on a loopback port, laid out as the release workflow leaves it.
struct Release {
    job: Job,
    folder: PathBuf,
    http: Arc<tiny_http::Server>,
}

impl Release {
    fn of(binary: &str) -> Self {
        let job = Job::new("");
        let site = job.beside("site");
        let folder =
            site.join(concat!("acme/caveat/releases/download/v", env!("CARGO_PKG_VERSION")));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("caveat"), binary).unwrap();
        fs::set_permissions(folder.join("caveat"), fs::Permissions::from_mode(0o755)).unwrap();
        let pack = format!("tar -czf {ARCHIVE} caveat && sha256sum -- {ARCHIVE} >SHA256SUMS");
        job.step(job.command("sh").args(["-c", &pack]).current_dir(&folder));
        let http = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let listener = http.clone();
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let _ = match fs::read(site.join(&request.url()[1..])) {
                    Ok(bytes) => request.respond(Response::from_data(bytes)),
                    Err(_) => request.respond(Response::empty(404)),
                };
            }
        });
        Self { job, folder, http }
    }

    fn obtain(&self, path: Option<&str>) -> Step {
        let context = [("github.action_repository", "acme/caveat")];
        let mut step = step_command(&self.job, "obtain", &context);
        step.env("GITHUB_SERVER_URL", format!("http://{}", self.http.server_addr()));
        self.job.step(step.envs(path.map(|path| ("PATH", path))))
    }

    fn download(&self) -> Step {
        self.obtain(Some("/usr/bin:/bin"))
    }

    #[track_caller]
    fn leaves_it_to_the_build(&self, why: &str) {
        let step = self.download();
        assert!(step.stdout.contains(why) && step.outputs.is_empty(), "{}", step.stdout);
        assert!(!self.job.beside("caveat/bin/caveat").exists());
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.http.unblock();
    }
}

#[test]
fn the_caveat_on_the_path_comes_first_and_then_the_releases() {
    let release = Release::of(RELEASED);
    let binary = release.job.beside("caveat/bin/caveat");
    assert_eq!(release.obtain(None).outputs["found"], "true");
    assert_eq!(binary.read_link().unwrap(), PathBuf::from(env!("CARGO_BIN_EXE_caveat")));
    assert_eq!(release.download().outputs["found"], "true");
    assert_eq!(fs::read_to_string(binary).unwrap(), RELEASED);
}

#[test]
fn a_download_that_is_altered_unlisted_or_missing_is_not_used() {
    let release = Release::of(RELEASED);
    let archive = release.folder.join(ARCHIVE);
    fs::write(&archive, [fs::read(&archive).unwrap(), vec![0]].concat()).unwrap();
    release.leaves_it_to_the_build("does not match");
    fs::write(release.folder.join("SHA256SUMS"), "").unwrap();
    release.leaves_it_to_the_build("does not match");
    fs::remove_file(archive).unwrap();
    release.leaves_it_to_the_build("cannot be had");
}

#[test]
fn a_download_for_another_libc_is_not_used() {
    Release::of("#!/no/such/loader\n").leaves_it_to_the_build("does not run here");
}
