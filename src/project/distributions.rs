//! What is known of distributions by their names alone: what they are imported as, and what they bring.

use std::collections::BTreeSet;

use crate::text::is_among;

/// Packages whose import name does not follow from their own, each with that name.
const IMPORT_NAMES: &str = "apache-airflow:airflow argon2-cffi:argon2 attrs:attr beautifulsoup4:bs4
    biopython:bio django-cors-headers:corsheaders django-filter:django_filters
    djangorestframework:rest_framework dnspython:dns gitpython:git
    google-api-python-client:googleapiclient grpcio:grpc ipython:ipython matplotlib:mpl_toolkits
    matplotlib:pylab mysqlclient:mysqldb opencv-python-headless:cv2 opencv-python:cv2 pdfminer-six:pdfminer
    pillow:pil protobuf:google.protobuf pycryptodome:crypto pycryptodomex:cryptodome pygithub:github
    pygobject:gi pyjwt:jwt pymongo:bson pymongo:gridfs pymupdf:fitz pynacl:nacl pyopenssl:openssl
    pyserial:serial pytest:_pytest pyyaml:yaml pyzmq:zmq scikit-image:skimage scikit-learn:sklearn
    setuptools:pkg_resources websocket-client:websocket";

/// Well-known packages, each with all that it needs directly. One that is only named as a need has none.
const NEEDS: &str = "aiohttp:aiosignal,attrs,frozenlist,multidict,yarl alembic:mako,sqlalchemy
    anyio:idna,sniffio beautifulsoup4:soupsieve boto3:botocore,jmespath,s3transfer
    botocore:jmespath,python-dateutil,urllib3 celery:billiard,click,kombu,python-dateutil,vine
    django:asgiref,sqlparse djangorestframework:django fastapi:pydantic,starlette
    flask:blinker,click,itsdangerous,jinja2,markupsafe,werkzeug flask-sqlalchemy:flask,sqlalchemy
    gunicorn:packaging httpcore:certifi,h11 httpx:anyio,certifi,h11,httpcore,idna jinja2:markupsafe
    kombu:amqp,packaging,tzdata,vine mako:markupsafe markdown-it-py:mdurl
    pandas:numpy,python-dateutil,pytz pillow: pydantic:annotated-types,pydantic-core
    pydantic-settings:pydantic,python-dotenv python-dateutil:six pyyaml: redis:
    requests:certifi,charset-normalizer,idna,urllib3 rich:markdown-it-py,pygments s3transfer:botocore
    scipy:numpy sqlalchemy:greenlet sqlmodel:pydantic,sqlalchemy starlette:anyio tabulate: tomli: tqdm:
    typer:click,rich,shellingham typing-extensions: uvicorn:click,h11 werkzeug:markupsafe
    yarl:idna,multidict,propcache";

/// What many other packages bring along.
const OFTEN_NEEDED: &str = "aiohttp anyio asgiref attrs boto3 botocore certifi cffi click colorama
    cryptography django docutils fastapi filelock flask fsspec grpcio httpx idna importlib-metadata jinja2
    jsonschema lxml markupsafe matplotlib numpy packaging pandas pillow platformdirs protobuf psutil
    pydantic pydantic-core pygments pyjwt python-dateutil python-dotenv pytz pyyaml redis requests rich
    scipy setuptools six sqlalchemy starlette tomli torch tqdm urllib3 uvicorn werkzeug";

/// The lower-case names that a package is likely to be imported by.
pub fn import_names(package: &str) -> BTreeSet<String> {
    let known = IMPORT_NAMES
        .split_whitespace()
        .filter_map(|it| it.strip_prefix(package)?.strip_prefix(':'));
    let unprefixed = ["python-", "django-"].into_iter().filter_map(|it| package.strip_prefix(it));
    // `django-redis` is not what `import redis` gives.
    let unprefixed = unprefixed.filter(|it| !matches!(*it, "redis" | "celery" | "rq" | "types"));
    let unsuffixed =
        ["-python", "-binary", "-py"].into_iter().filter_map(|it| package.strip_suffix(it));
    let names = known.chain(unprefixed).chain(unsuffixed).map(|name| name.replace('-', "_"));
    names.chain(["_", "."].map(|joint| package.replace('-', joint))).collect()
}

/// Whether `import module` is likely to come from the package.
pub fn provides(package: &str, module: &str) -> bool {
    let module = module.to_lowercase();
    import_names(package).iter().any(|it| it.split('.').next() == Some(&module))
}

/// Whether it may, as far as their names look alike: `pyzbar-x` for `zbar`.
pub fn may_provide(package: &str, module: &str) -> bool {
    const COMMON_WORDS: &str = "py python django flask lib sdk api client core";
    let bare = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let has_word =
        |word: &str| !is_among(COMMON_WORDS, word) && word.len() > 2 && bare(module).contains(word);
    let is_misleading = package.starts_with("types-") || package.ends_with("-stubs");
    provides(package, module)
        || !is_misleading
            && (bare(package).contains(&bare(module)) || package.split('-').any(has_word))
}

/// Absent if that is not known.
pub fn needs(package: &str) -> Option<Vec<&'static str>> {
    let listed =
        NEEDS.split_whitespace().find_map(|it| it.strip_prefix(package)?.strip_prefix(':'));
    let as_leaf = || NEEDS.split([' ', '\n', ':', ',']).any(|it| it == package).then_some("");
    Some(listed.or_else(as_leaf)?.split_terminator(',').collect())
}

/// Whether a package of which nothing is known may well bring `module` along.
pub fn is_often_needed(module: &str) -> bool {
    OFTEN_NEEDED.split_whitespace().any(|it| provides(it, module))
}
